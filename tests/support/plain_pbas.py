"""PBAS for one channel in NumPy, twice: as its paper reads, and with the kernel's rounding and draws."""

import cv2
import numpy as np

N, MIN_MATCHES, ALPHA = 35, 2, 10
R_STEP, R_LOWER, R_SCALE = 0.05, 18, 5
T_DEC, T_INC, T_LOWER, T_UPPER = 0.05, 1, 2, 200
FILLING_FRAMES = 20
NEIGHBOURS = np.array([(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx])


class PaperPbas:
    """Real numbers throughout, and a draw of its own for every pixel."""

    def __init__(self, value):
        self.frame, self.random = 0, np.random.default_rng(0)
        self.samples = np.array([self.features(value)] * N)
        self.mean_gradient = self.samples[0, 1].mean()
        self.distances = np.zeros((N, *value.shape))
        self.r, self.t = np.full(value.shape, float(R_LOWER)), np.full(value.shape, float(T_LOWER))

    @staticmethod
    def features(value):
        gradient = np.hypot(cv2.Sobel(value, cv2.CV_32F, 1, 0), cv2.Sobel(value, cv2.CV_32F, 0, 1))
        return np.array([value, gradient])

    def replace(self, now, y, x):
        k = self.random.integers(N, size=len(y))
        self.samples[k, :, y, x] = now[:, y, x].T
        return k

    def apply(self, value):
        now = self.features(value)
        differences = np.abs(self.samples - now)
        distance = ALPHA / self.mean_gradient * differences[:, 1] + differences[:, 0]  # (5)
        foreground = (distance < self.r).sum(0) < MIN_MATCHES  # (2)

        if self.frame < FILLING_FRAMES:
            self.samples[self.frame], self.distances[self.frame] = now, distance.min(0)
        else:
            y, x = np.nonzero(~foreground & (self.random.random(value.shape) < 1 / self.t))
            self.distances[self.replace(now, y, x), y, x] = distance.min(0)[y, x]
        self.frame += 1
        givers = np.argwhere(~foreground & (self.random.random(value.shape) < 1 / self.t))
        self.replace(
            now, *(givers + self.random.choice(NEIGHBOURS, len(givers))).clip(0, np.array(value.shape) - 1).T
        )

        mean = self.distances.mean(0)
        self.r = np.maximum(
            self.r * np.where(self.r > mean * R_SCALE, 1 - R_STEP, 1 + R_STEP), R_LOWER
        )  # (3)
        self.t = (self.t + np.where(foreground, T_INC, -T_DEC) / np.maximum(mean, 1)).clip(
            T_LOWER, T_UPPER
        )  # (4)
        self.mean_gradient = now[1].mean()
        return foreground


def draws(frame, lines, for_neighbour, given):
    """For each row: the highest T that updates, the sample, the neighbour, the highest sum that steps T."""
    key = (frame << 32 | lines << 1 | for_neighbour).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        key = (key ^ key >> np.uint64(shift)) * np.uint64(factor)
    a, b, c, d = key.view("<u2").reshape(-1, 4).T.astype(int)
    return (
        np.minimum(65536 // (a + 1), given.t_upper)[:, None],
        c * given.samples >> 16,
        d >> 13,
        (65536 * given.samples // (b + 1))[:, None],
    )


def t_step(rate, total, limit):
    whole = int(np.ceil(rate))
    return whole * (total <= limit * (rate / max(whole, 1)))


def whole_gradient(value):
    def blend(side, middle, other):
        return ((side + other + 1 >> 1) + middle + 1) >> 1

    padded = np.pad(value.astype(int), 1, "edge")
    down, across = (
        blend(padded[:-2], padded[1:-1], padded[2:]),
        blend(padded[:, :-2], padded[:, 1:-1], padded[:, 2:]),
    )
    both = np.abs([down[:, 2:] - down[:, :-2], across[2:] - across[:-2]])
    return np.minimum(both.max(0) + both.min(0) // 2, 255)


def scaled(gradient, factor, bits):
    return np.minimum(gradient * factor + (1 << bits - 1) >> bits, 255)


class RoundedPbas:
    """Whole numbers, with R and the gradient's weight in 64ths, and one draw for each row."""

    def __init__(self, value, channel, given):
        self.given = given
        self.frame, self.lines = 0, np.arange(len(value)) + channel * len(value)
        self.weight = self.right_weight(whole_gradient(value))
        self.samples = np.array([[value, scaled(whole_gradient(value), self.weight, 6)]] * given.samples)
        self.distances = np.zeros((given.samples, *value.shape), int)
        self.r, self.t = np.full(value.shape, given.r_lower * 64), np.full(value.shape, given.t_lower)

    def right_weight(self, gradient):
        return np.clip(
            round(self.given.alpha * 64) * gradient.size // (gradient.sum() + 1), self.given.alpha > 0, 255
        )

    def apply(self, value, learning):
        gradient = whole_gradient(value)
        now = np.array([value, scaled(gradient, self.weight, 6)])
        distance = np.abs(self.samples - now).sum(1)
        foreground = (distance * 64 < self.r).sum(0) < self.given.min_matches
        if learning:
            self.learn(now, distance.min(0), foreground)
            self.spread(now, np.where(foreground, 255, self.t_before))
            self.follow_weight(min(self.right_weight(gradient), 2 * self.weight - 1))
            self.frame += 1
        return foreground

    def learn(self, now, least, foreground):
        given = self.given
        period, slot, _, step_limit = draws(self.frame, self.lines, 0, given)
        if self.frame < FILLING_FRAMES:
            first = self.frame % given.samples
            self.samples[first], self.distances[first] = now, least
        else:
            y, x = np.nonzero(~foreground & (self.t <= period))
            self.samples[slot[y], :, y, x], self.distances[slot[y], y, x] = now[:, y, x].T, least[y, x]
        total, step = self.distances.sum(0), self.r * int(32768 * given.r_step) >> 15
        self.r = (
            self.r + np.where(self.r * given.samples // (64 * given.r_scale) > total, -step, step)
        ).clip(given.r_lower * 64, 255 * 64)
        total, step_limit = np.maximum(total, given.samples), np.minimum(step_limit, 65535)
        steps = np.where(
            foreground, t_step(given.t_inc, total, step_limit), -t_step(given.t_dec, total, step_limit)
        )
        self.t_before, self.t = self.t, (self.t + steps).clip(given.t_lower, given.t_upper)

    def spread(self, now, periods):
        period, slot, neighbour, _ = draws(self.frame, self.lines, 1, self.given)
        y, x = np.indices(periods.shape) + 1 + NEIGHBOURS[neighbour].T[..., None]
        y, x = np.nonzero(np.pad(periods, 1, constant_values=255)[y, x] <= period)
        self.samples[slot[y], :, y, x] = now[:, y, x].T

    def follow_weight(self, weight):
        if self.weight and abs(weight - self.weight) * 8 > self.weight:
            self.samples[:, 1] = scaled(self.samples[:, 1], (weight << 7) // self.weight, 7)
            self.weight = weight
