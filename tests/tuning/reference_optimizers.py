"""BSO and QGA one individual at a time, as oracles for the vectorised versions.

Each minimises `f` on the unit cube and returns the points that it scored, in order. They draw
random numbers in the library's order, so that the same seed gives the same path.
"""

import math

import numpy as np


def latin_hypercube(rng, count, dimensions):
    strata = rng.random((count, dimensions)).argsort(axis=0)
    return (strata + rng.random(strata.shape)) / count


def recording(f, points):
    def score(point):
        points.append(np.array(point))
        return f(point)

    return score


def closest(point, others):
    return sorted(range(len(others)), key=lambda j: math.dist(point, others[j]))


def bso(f, dimensions, budget, seed, antennae):
    rng, scored = np.random.default_rng(seed), []
    f = recording(f, scored)
    n = min(40, max(5, round(budget**0.5 / 4)))
    x = latin_hypercube(rng, n, dimensions)
    v = rng.uniform(-0.3, 0.3, x.shape)
    fx = [f(point) for point in x]
    p, fp = x.copy(), list(fx)
    centres = rng.choice(x, min(3, n // 2), replace=False)

    def visit(i, point):
        loss = f(point)
        if loss < fp[i]:
            p[i], fp[i] = point, loss
        return loss

    while len(scored) < budget:
        tau = len(scored) / budget
        for _ in range(3):
            cluster = [closest(point, centres)[0] for point in x]
            for k in set(cluster):
                centres[k] = np.mean([x[i] for i in range(n) if cluster[i] == k], axis=0)
        cluster = [closest(point, centres)[0] for point in x]

        r1, r2, r3, old_v = rng.random(x.shape), rng.random(x.shape), rng.random(n), v.copy()
        c1, c2 = 1.3 + 0.6 * math.cos(math.pi * tau), 2 - 0.6 * math.cos(math.pi * tau)
        d = 0.6 * (1 - tau)
        for i in range(n):
            local = min((j for j in range(n) if cluster[j] == cluster[i]), key=fp.__getitem__)
            s = d * p[local] + (1 - d) * p[fp.index(min(fp))]
            m = np.mean([old_v[j] for j in closest(x[i], x) if j != i][:7], axis=0)
            q = sorted(range(n), key=fx.__getitem__).index(i) / (n - 1)
            w = 0.4 + 0.5 * (q + 1 - tau) / 2
            pull = c1 * r1[i] * (p[i] - x[i]) + c2 * r2[i] * (s - x[i])
            v[i] = np.clip(w * v[i] + pull + 0.1 * r3[i] * m, -0.3, 0.3)

        factor = [1] * n
        if antennae:
            delta = 2 * 0.25**tau
            plus = [visit(i, np.clip(x[i] + delta * v[i] / 2, 0, 1)) for i in range(n)]
            minus = [visit(i, np.clip(x[i] - delta * v[i] / 2, 0, 1)) for i in range(n)]
            factor = [0.4 + 0.6 * delta * np.sign(minus[i] - plus[i]) for i in range(n)]
        for i in range(n):
            x[i] += factor[i] * v[i]
            v[i][(x[i] < 0) | (x[i] > 1)] = 0
            x[i] = np.clip(x[i], 0, 1)
            fx[i] = visit(i, x[i])

        ranked = p[sorted(range(n), key=fp.__getitem__)]
        a, b = ranked[: max(3, n // 2)].min(axis=0), ranked[: max(3, n // 2)].max(axis=0)
        for elite, k in zip(ranked, rng.random(math.ceil(n / 10)), strict=False):
            o, redrawn = k * (a + b) - elite, rng.uniform(a, b)
            o = [o[j] if a[j] <= o[j] <= b[j] else redrawn[j] for j in range(dimensions)]
            loss, worst = f(o), fp.index(max(fp))
            if loss < fp[worst]:
                x[worst], p[worst], fx[worst], fp[worst] = o, o, loss, loss
    return scored[:budget]


def qga(f, dimensions, budget, seed):
    rng, scored = np.random.default_rng(seed), []
    f = recording(f, scored)
    n = 2 * math.ceil(min(50, max(6, round(0.3 * budget**0.5))) / 2)
    population = [(-f(x), np.arcsin(x**0.5)) for x in latin_hypercube(rng, n, dimensions)]

    def rate(fitness, low, high):
        best, mean = population[0][0], sum(member[0] for member in population) / n
        if best == mean:
            return high
        return high - (high - low) * np.clip((fitness - mean) / (best - mean), 0, 1)

    while len(scored) < budget:
        tau = len(scored) / budget
        population = sorted(population, key=lambda member: -member[0])[:n]
        drawn = rng.choice(n, n, p=[(n - i) / (n * (n + 1) / 2) for i in range(n)])
        fitness = [population[i][0] for i in drawn]
        t = np.array([population[i][1] for i in drawn])

        for i, chance in zip(range(0, n, 2), rng.random(n // 2), strict=True):
            a = 1 - rng.random(dimensions)
            if chance < rate(max(fitness[i : i + 2]), 0, 0.9):
                t[i], t[i + 1] = a * t[i] + (1 - a) * t[i + 1], a * t[i + 1] + (1 - a) * t[i]

        signs, turns = rng.choice([-1, 1], t.shape), rng.random(t.shape)
        for i, j in np.ndindex(t.shape):
            towards = population[0][1][j] - t[i, j]
            sign = np.sign(towards) if abs(towards) > 1e-13 else signs[i, j]
            e = sign * turns[i, j] * 0.1 * math.pi * 0.01**tau
            gate = np.array([[math.cos(e), -math.sin(e)], [math.sin(e), math.cos(e)]])
            cos, sin = gate @ [math.cos(t[i, j]), math.sin(t[i, j])]
            t[i, j] = np.clip(math.atan2(sin, cos), 0, math.pi / 2)

        chances, edges = rng.random(t.shape), rng.choice([0, math.pi / 2], t.shape)
        for (i, j), u in np.ndenumerate(rng.random(t.shape)):
            if chances[i, j] < rate(fitness[i], 0.01, 0.1):
                t[i, j] += (edges[i, j] - t[i, j]) * u * (1 - tau) ** 2

        population = [(-f(np.sin(child) ** 2), child) for child in t] + population
    return scored[:budget]
