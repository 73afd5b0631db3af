import base64
import csv
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

import river_shorttext as rst
from river_shorttext import cli
from tests.serve import crashes
from tests.serve.servers import COMMAND, Client, eventually, serving

TOKEN = "a-token-for-tests"
LESSON = {"id": "foreign", "text": "x", "label": "billing"}


def command(*arguments):
    run = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=99
    )
    return run.returncode, run.stderr


def test_a_record_is_answered_labelled_withdrawn_and_erased(server):
    answer = server.post("/predict", {"text": "my card", "id": "tickets/7 é"})
    assert list(answer) == ["id", "label", "confidence", "novelty"]
    assert answer["label"] == "billing"
    assert server.post("/feedback", {"id": answer["id"], "label": "new"})["status"] == "learnt"
    assert server.post("/predict", [{"text": "my card"}])[0]["label"] == "new"
    assert server.call("DELETE", "/feedback/tickets%2F7%20%C3%A9")["status"] == "withdrawn"
    eventually(lambda: server.post("/predict", {"text": "my card", "id": answer["id"]}) == answer)
    assert server.call("DELETE", "/records/tickets/7%20%C3%A9")["status"] == "erased"
    assert server.send("POST", "/feedback", {"id": answer["id"], "label": "new"}).status == 404


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b"", 400, "body"),
        (b'{"text": "caf\xe9"}', 400, "body"),
        (b'{"text": "\\ud83d"}', 400, "body"),
        pytest.param(b"[" * 100_000, 400, "body", id="deep"),
        ({"txt": "a"}, 422, "text"),
        ({"text": ["a"]}, 422, "text"),
        ([{"text": "a"}, {"text": 1}], 422, "row 1: text"),
        ([{"text": "a", "id": ""}], 422, "id"),
        ([{"text": "a"}, {"text": "a", "id": [1]}], 422, "row 1: id"),
        ("a bare text", 422, "record"),
        ({"text": "a" * 100_001}, 413, "text"),
        ([{"text": ""}] * 10_001, 413, "10,000"),
    ],
)
def test_bad_input_names_its_field(server, body, status, named):
    before = server.get("/health")
    reply = server.send("POST", "/predict", body)
    assert reply.status == status
    assert named in reply.body["detail"]
    assert server.get("/health")["records"] == before["records"]


def test_a_large_body_is_refused_unread(server):
    assert server.send("POST", "/predict", b"", Content_Length=str(2**40)).status == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:80"},
        {"Host": "other.example@localhost"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "script"},
    ],
)
def test_other_sites_can_neither_read_nor_teach(server, headers):
    for method, path in [("GET", "/"), ("GET", "/export"), ("DELETE", "/feedback/a")]:
        assert server.send(method, path, **headers).status == 403
    assert server.send("POST", "/feedback", LESSON, **headers).status == 403
    assert server.send("POST", "/feedback", LESSON, Content_Type="text/plain").status == 415
    assert {row["id"] for row in server.labelled()} & {"a", "foreign"} == {"a"}


def test_metrics_count_and_keep_labels_as_text(server):
    def figures():
        families = text_string_to_metric_families(server.get("/metrics"))
        return {(s.name[16:], *s.labels.values()): s.value for f in families for s in f.samples}

    odd, before = 'a"} 1\nfake_metric{x="\\', figures()
    server.post("/feedback", {"id": "odd", "text": "zebra", "label": odd})
    [answer, _] = server.post("/predict", [{"text": "zebra"}, {"text": "parcel lost"}])
    server.post("/feedback", {"id": answer["id"], "label": odd})
    after = figures()
    gains = {key: value - before.get(key, 0) for key, value in after.items()}
    assert gains["predictions_total",] == gains["novelty_count",] == 2
    assert gains["answers_total", odd.replace("\n", "\\n")] == 1
    assert gains["judged_total", "right"] == gains["judged_total", "wrong"] == 1
    assert gains["requests_total", "/feedback", "200"] == 2
    assert gains["request_latency_seconds_count", "/predict"] == 1
    assert {("feedback_accuracy",), ("drifts",), ("model_memory_bytes",)} < after.keys()


def test_the_schema_has_the_routes_and_fields(server):
    paths = server.get("/openapi.json")["paths"]
    assert {"/predict", "/feedback", "/feedback/{id}", "/records/{id}", "/export"} < paths.keys()
    body = paths["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert body["anyOf"][0]["required"] == ["text"]
    assert not re.search(r"https?://", server.get("/"))


@pytest.mark.slow
def test_a_second_writer_is_refused(server, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("text,label\na,b\n")
    status, said = command("serve", "--model", server.path, "--port", 0)
    assert (status, "in use" in said) == (1, True)
    status, said = command("learn", rows, "--model", server.path)
    assert (status, "is being served" in said) == (1, True)


def test_another_address_needs_a_token(path, monkeypatch):
    monkeypatch.setattr("river_shorttext.cli.serve._bound", None)  # so that nothing can be opened
    result = CliRunner().invoke(cli.main, ["serve", "--model", str(path), "--host", "elsewhere"])
    assert (result.exit_code, "needs --token" in result.stderr, path.exists()) == (2, True, False)


@pytest.mark.slow
def test_a_token_a_named_field_and_a_clean_stop(path):
    options = "--token", TOKEN, "--allow-host", "tickets.example", "--text", "title"
    with serving(path, *options) as stranger:
        owner = Client(stranger.port, {"Authorization": f"Bearer {TOKEN}"})
        for route in "/", "/metrics", "/export", "/openapi.json", "/review":
            assert stranger.send("GET", route).status == 401
        assert stranger.send("POST", "/feedback", LESSON, Authorization="Bearer no").status == 401
        assert stranger.get("/health") == {"status": "ok"}
        password = base64.b64encode(f"me:{TOKEN}".encode()).decode()
        assert stranger.send("GET", "/", Authorization=f"Basic {password}").status == 200
        assert owner.send("GET", "/", Host="tickets.example:443").status == 200
        assert owner.send("GET", "/", Host="other.example").status == 403
        owner.post("/feedback", {"id": 1, "title": "card", "label": "billing"})
        (export := path.with_suffix(".jsonl")).write_text(owner.get("/export"))
    assert stranger.process.returncode == 0
    assert rst.load(path).predict_one({"title": "card"}) == "billing"
    assert command("learn", export, "--model", path)[0] == 0


@pytest.mark.slow
def test_a_read_only_server_follows_the_learner(path):
    learning = serving(path, "--checkpoint-seconds", 0.1)
    with learning as learner, serving(path, "--read-only") as reader:
        assert reader.send("POST", "/feedback", LESSON).status == 403
        learner.post("/feedback", LESSON)
        eventually(lambda: reader.post("/predict", {"text": "x"})["label"] == "billing")
        assert "read-only" in reader.get("/")


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.slow
def test_a_full_disk_refuses_feedback_and_goes_on_predicting(path):
    import resource

    with serving(path, "--checkpoint-seconds", 0.1) as server:
        server.post("/feedback", LESSON)
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
        answers = [server.post("/predict", {"text": f"x {n}"}) for n in range(20)]
        later = {"id": answers[3]["id"], "label": "later"}
        assert server.send("POST", "/feedback", later).status == 507
        assert server.send("DELETE", "/feedback/foreign").status == 507
        assert server.post("/predict", {"text": "x 3"})["label"] == "billing"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert server.post("/feedback", later)["status"] == "learnt"
        assert [row["text"] for row in server.labelled()] == ["x", "x 3"]
    assert rst.load(path).labels == ["billing", "later"]


@pytest.mark.slow
def test_a_tagger_with_fields_offers_a_files_texts(path):
    with (pile := path.with_suffix(".csv")).open("w", newline="") as file:
        csv.writer(file).writerows([["Subject", "body", "tier"], ["no parcel", "where", "gold"]])
    options = "--text", "subject", "--text", "body", "--metadata", "tier", "--tags"
    with serving(path, "--unlabelled", pile, *options) as server:
        assert "no parcel" in server.get("/review")
        server.post("/feedback", {"id": 1, "subject": "card", "label": ["billing", "urgent"]})
        assert set(server.post("/predict", {"subject": "card"})["label"]) == {"billing", "urgent"}


@pytest.mark.slow
def test_kill_9_loses_no_label(path):
    done = crashes.survive(path, 3, list(rst.datasets.SupportMessages(2000)))
    assert done["labels"] > 3
