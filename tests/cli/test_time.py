import csv
import datetime
import json
from pathlib import Path

import pytest

from river_shorttext import datasets

TIMES = [datetime.datetime(2024, 3, 4, 9, 30) + datetime.timedelta(hours=n) for n in range(400)]


def write(times, labelled=True):
    rows = zip(datasets.SupportMessages(len(times)), times, strict=True)
    with Path("dated.csv").open("w", newline="", encoding="utf-8") as file:
        lines = [("When", "text", "label"), *((time, *row) for row, time in rows)]
        csv.writer(file).writerows(line[: 2 + labelled] for line in lines)


def read(**options):
    return [x["when"] for x, _ in datasets.TextFile("dated.csv", time="when", **options)]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        "{:%Y-%m-%dT%H:%M:%SZ}".format,
        lambda time: f"{time + datetime.timedelta(hours=2):%Y-%m-%d %H:%M}+02:00",
        "{:%Y/%m/%d %H:%M}".format,
        "{:%d/%m/%Y %H:%M}".format,
        "{:%d.%m.%y %H:%M}".format,
        "{:%m/%d/%Y %I:%M %p}".format,
        "{:%d %B %Y, %H:%M}".format,
        "{:%b %d, %Y %I:%M%p}".format,
        "{:%a, %d %b %Y %H:%M:%S GMT}".format,
        "{:%a %b %d %H:%M:%S +0000 %Y}".format,
        lambda time: int(time.replace(tzinfo=datetime.UTC).timestamp()),
        lambda time: int(time.replace(tzinfo=datetime.UTC).timestamp()) * 1000,
    ],
)
def test_dates_are_read_as_people_write_them(run, spell):
    write(list(map(spell, TIMES)))
    assert read() == TIMES


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/01/2024", "03/04/2024"], "line 3: 'When' has '03/04/2024', which is ambiguous"),
        (["2024-03-05", "2024-03-04"], "line 3: .* earlier than the row before; sort"),
        (["13/01/2024", "01/14/2024"], "line 3: .* the day is first"),
        (["2024-03-05", ""], "line 3: .* no date"),
        (["soon"], "line 2: 'When' has 'soon', which is no date"),
        (["4 March"], "it has no year"),
    ],
)
def test_a_bad_date_names_its_cause(run, times, message):
    write(times)
    with pytest.raises(datasets.DataError, match=message):
        read()


def test_the_order_of_day_and_month_can_be_given(run):
    write(["03/04/2024", "03/05/2024"])
    assert [time.month for time in read(day_first=True) + read(day_first=False)] == [4, 5, 3, 3]
    assert "--day-first" in run("evaluate dated.csv --time when", 1).stderr
    run("evaluate dated.csv --time when --day-first")


def test_a_delay_in_time_is_one_in_rows_where_rows_are_evenly_spaced(run, model):
    write(TIMES)
    for start in "", "--model m.rst":
        lines = "--time when --delay 20h", "--time when --delay 20", "--delay 20", ""
        reports = [run(f"evaluate dated.csv --json {start} {line}").stdout for line in lines]
        scores = [json.loads(report)["per_class"] for report in reports]
        assert scores[0] == scores[1] == scores[2]
        assert start or scores[0] != scores[3]
    assert "needs --time" in run("evaluate dated.csv --delay 4h", 2).stderr
    assert "neither" in run("evaluate dated.csv --time when --delay 4months", 2).stderr


def test_a_file_without_labels_is_reported_on_with_a_saved_model(run, model):
    write(TIMES, labelled=False)
    said = run("evaluate dated.csv --model m.rst --time when --report page.html").stdout
    assert "400 texts from 4 Mar 2024" in said
    assert "accuracy is unknown" in Path("page.html").read_text("utf-8")
    piped = run("evaluate - --model m.rst --json", input=Path("dated.csv").read_bytes()).stdout
    assert sum(answer["rows"] for answer in json.loads(piped)["answers"]) == 400
    assert "answered 600" in run("evaluate train.csv --model m.rst --unlabelled").stdout
    assert "label" in run("evaluate dated.csv", 1).stderr
