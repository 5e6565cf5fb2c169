import numpy as np

from occstan import Sampler, read_survey
from occstan.inference.chains import Chains
from occstan.inference.run import Run
from occstan.posterior.presence import Presence
from tests.made_up import constant_model, draws_of


def test_presence_and_richness_follow_bayes_rule():
    detections = np.array([[[1, 0], [0, 0], [0, -1], [-1, -1]]] * 2)
    model, data = constant_model(detections)
    run = Run.of(model, data, Sampler(), Chains(draws_of(model, np.zeros((4, 1000, 2, 2)))))
    presence = Presence.infer(run, read_survey(detections.clip(0)), np.random.default_rng(1))
    expected = np.array([1, 1 / 5, 1 / 3, 1 / 2])
    np.testing.assert_allclose(presence.probability, [expected] * 2)
    np.testing.assert_allclose(presence.richness.mean(axis=1), 2 * expected, atol=0.045)
    np.testing.assert_allclose(
        presence.richness.var(axis=1), 2 * expected * (1 - expected), atol=0.045
    )
    np.testing.assert_allclose(presence.occupied.mean(axis=1), expected.mean(), atol=0.015)
