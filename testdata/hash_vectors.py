"""Checks hash_vectors.json against the rule, with an XXH64 written from its specification.

    python3 testdata/hash_vectors.py

It needs only the standard library, and shares nothing with the Go code.
"""

import json
import pathlib
import sys

P1, P2, P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
P4, P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
WORD = 2**64
M = 2**56


def rotate(x, n):
    x %= WORD
    return (x << n | x >> (64 - n)) % WORD


def mix(accumulator, lane):
    return rotate(accumulator + lane * P2, 31) * P1 % WORD


def xxh64(data, seed):
    def take(n):
        nonlocal data
        head, data = data[:n], data[n:]
        return int.from_bytes(head, "little")

    length, h = len(data), seed + P5
    if length >= 32:
        lanes = [seed + P1 + P2, seed + P2, seed, seed - P1]
        while len(data) >= 32:
            lanes = [mix(lane, take(8)) for lane in lanes]
        h = sum(rotate(lane, n) for lane, n in zip(lanes, (1, 7, 12, 18)))
        for lane in lanes:
            h = (h ^ mix(0, lane)) * P1 + P4
    h += length
    while len(data) >= 8:
        h = rotate(h ^ mix(0, take(8)), 27) * P1 + P4
    if len(data) >= 4:
        h = rotate(h ^ take(4) * P1, 23) * P2 + P3
    while data:
        h = rotate(h ^ take(1) * P5, 11) * P1
    h %= WORD
    h = (h ^ h >> 33) * P2 % WORD
    h = (h ^ h >> 29) * P3 % WORD
    return h ^ h >> 32


def randomness(vector):
    # An integer is listed in decimal and bytes in lower-case hex, which is how they hash.
    return f"{xxh64(vector['key'].encode(), int(vector['seed'])) >> 8:014x}"


def threshold(vector):
    # Halves round up, where Python's round() would go to the even neighbour.
    return f"{M - (int(vector['percentage'] / 100 * 2**57) + 1) // 2:014x}"


def record(vector):
    r, t, incoming = (int(vector[name], 16) for name in ("randomness", "threshold", "incoming"))
    th = M + -(M - t) * (M - incoming) // M
    rv = M - 1 - (M - 1 - r) * (M - incoming) // M
    th, mark = (f"{n:014x}".rstrip("0") for n in (th, t))
    return f"ot=th:{th};rv:{rv:014x},otelsketch={mark}"


if __name__ == "__main__":
    vectors = json.loads(pathlib.Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
    checks = ("keys", "randomness", randomness), ("percentages", "threshold", threshold), ("records", "tracestate", record)
    wrong = [v for group, field, rule in checks for v in vectors[group] if rule(v) != v[field]]
    if wrong:
        sys.exit(f"these vectors disagree: {wrong}")
    print(sum(len(vectors[group]) for group, _, _ in checks), "vectors agree")
