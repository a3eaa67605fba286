"""The generators against their published answers and a plain reading of their papers, and normals against SciPy."""

import zlib
from itertools import islice

import numpy as np
from scipy import stats

from banditgrid.core.lanes.normal import normal_quantile
from banditgrid.core.lanes.random import Stream, threefry
from banditgrid.core.lanes.values import LANES
from tests.core.lanes import in_lanes
from tests.core.support import games, spec

WORD = 2**32
# Counter, key and answer, from the known-answer file of Random123.
THREEFRY_ANSWERS = [
    ("00000000 " * 4, "00000000 " * 4, "9c6ca96a e17eae66 fc10ecd4 5256a7d8"),
    ("ffffffff " * 4, "ffffffff " * 4, "2a881696 57012287 f6c7446e a16a6732"),
    (
        "243f6a88 85a308d3 13198a2e 03707344",
        "a4093822 299f31d0 082efa98 ec4e6c89",
        "59cd1dbb b8879579 86b5d00c ac8b6d84",
    ),
]
# What the reference code gives from the state 1, 2, 3, 4, as Rust's rand_xoshiro records it.
XOSHIRO_ANSWERS = [641, 1573767, 3222811527, 3517856514, 836907274, 4247214768, 3867114732, 1355841295]


def rotate(word, bits):
    return (word << bits | word >> 32 - bits) % WORD


def plain_threefry(key, counter):
    rotations = [(10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)]
    schedule = [*key, key[0] ^ key[1] ^ key[2] ^ key[3] ^ 0x1BD11BDA]
    x = [(count + word) % WORD for count, word in zip(counter, key, strict=True)]
    for done in range(20):
        for left, right, bits in zip((0, 2), (3, 1) if done % 2 else (1, 3), rotations[done % 8], strict=True):
            x[left] = (x[left] + x[right]) % WORD
            x[right] = rotate(x[right], bits) ^ x[left]
        if done % 4 == 3:
            injection = done // 4 + 1
            x = [(x[i] + schedule[(injection + i) % 5] + injection * (i == 3)) % WORD for i in range(4)]
    return x


def plain_xoshiro(state):
    s = list(state)
    while True:
        yield (rotate((s[0] + s[3]) % WORD, 7) + s[0]) % WORD
        shifted = (s[1] << 9) % WORD
        for target, source in (2, 0), (3, 1), (1, 2), (0, 3):
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotate(s[3], 11)


def test_the_plain_readings_give_the_published_answers():
    for texts in THREEFRY_ANSWERS:
        counter, key, answer = ([int(word, 16) for word in text.split()] for text in texts)
        assert plain_threefry(key, counter) == answer
    assert list(islice(plain_xoshiro([1, 2, 3, 4]), 8)) == XOSHIRO_ANSWERS


def test_threefry_in_each_lane_is_the_plain_one():
    inputs = np.random.default_rng(0).integers(WORD, size=(LANES, 8))
    inputs[0], inputs[1] = 0, WORD - 1
    found = in_lanes(lambda words: threefry(words[:4], words[4:]), inputs)
    assert found.tolist() == [plain_threefry(row[:4], row[4:]) for row in inputs.tolist()]


def test_xoshiro_in_each_lane_is_the_plain_one():
    def draws(words):
        stream = Stream.of(words)
        return [stream.word() for _ in range(20)]

    inputs = np.random.default_rng(0).integers(WORD, size=(LANES, 4))
    assert in_lanes(draws, inputs).tolist() == [list(islice(plain_xoshiro(row), 20)) for row in inputs.tolist()]


def test_normal_numbers_are_within_two_millionths_of_their_quantile_at_every_depth_of_the_tail():
    rng, powers = np.random.default_rng(0), 2 ** np.arange(32)
    ranks = np.r_[np.arange(4096), powers - 1, powers % 2**31, (2 ** rng.uniform(0, 31, 2**19)).astype(int)]
    ranks = rng.permutation(ranks)  # so that a strip mixes the centre with the tails
    words = np.r_[ranks, ranks + 2**31][:, None]
    found = in_lanes(lambda words: [normal_quantile(*words).reinterpreted()], words).view(np.float32)
    above, below = found.reshape(2, -1)
    np.testing.assert_allclose(above, stats.norm.isf((ranks + 0.5) / WORD), rtol=0, atol=2e-6)
    np.testing.assert_array_equal(below, -above)


def test_a_game_draws_its_rewards_from_the_stream_of_its_seed_and_run():
    """If this has to change, so has ENGINE_VERSION: every stored experiment's replays depend on it."""
    seed, run, steps = 2**52 + 12345, 2**32 + 77, 1500
    played = games(spec([{"family": "uniform", "low": 0, "high": 1}], seed=seed, runs=2**33, steps=steps), [run])
    state = plain_threefry([seed % WORD, seed // WORD, zlib.crc32(b"reward"), 0], [run % WORD, run // WORD, 0, 1])
    assert played.rewards[0].tolist() == [(word + 0.5) / WORD for word in islice(plain_xoshiro(state), steps)]
