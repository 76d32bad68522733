"""A left-to-right hidden Markov model of an event, for each class."""

import numpy as np

from .features import Features

_CHANCE_OF_AN_ONSET = 0.002


def run_lengths(roll: Features) -> Features:
    """For how many frames each class has been active, this one included. Time is axis -2."""
    total = np.cumsum(roll, axis=-2)
    return total - np.maximum.accumulate(total * (roll == 0), axis=-2)


def event_states(roll: Features, states: int) -> Features:
    """[..., frames, classes, states]: 1 for the part of its event that a frame lies in."""
    since, until = run_lengths(roll), np.flip(run_lengths(np.flip(roll, -2)), -2)
    part = (states * (since - 1) // np.maximum(since + until - 1, 1))[..., None]
    return ((part == np.arange(states)) * roll[..., None]).astype(np.float32)


def event_posteriors(states: Features, event_frames: Features) -> Features:
    """The probability [frames, classes] of being in an event, by the forward-backward algorithm.

    `states` has a network's probability for each state of an event. Silence is what is left.
    """
    frames, classes, count = states.shape
    silence = 1 - states.sum(axis=2, keepdims=True)
    # The network's outputs already hold the states' rarity, which the transitions would add again.
    emissions = np.concatenate([silence, 4 * states], axis=2).clip(1e-3).astype(float)
    leave = np.tile(np.minimum(count / event_frames, 0.9)[:, None], count + 1)
    leave[:, 0] = _CHANCE_OF_AN_ONSET
    stay = np.eye(count + 1)
    transitions = stay * (1 - leave[..., None]) + np.roll(stay, 1, axis=1) * leave[..., None]
    posteriors = np.empty_like(emissions)
    belief = np.ones((classes, 1, count + 1))
    for frame in range(frames):
        belief = belief @ transitions * emissions[frame, :, None]
        belief /= belief.sum(axis=2, keepdims=True)
        posteriors[frame] = belief[:, 0]
    belief = np.ones((classes, count + 1, 1))
    for frame in reversed(range(frames)):
        posteriors[frame] *= belief[..., 0]
        belief = transitions @ (belief * emissions[frame, ..., None])
        belief /= belief.sum(axis=1, keepdims=True)
    return (1 - posteriors[..., 0] / posteriors.sum(axis=2)).astype(np.float32)
