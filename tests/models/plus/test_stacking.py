import numpy as np

from skipflow_tf.models.plus import ridge
from skipflow_tf.models.plus.ridge import fit_stack
from skipflow_tf.models.plus.targets import completed

TRAIN, DEV = np.arange(600), slice(600, None)


def traits(noise=(0.3, 0.3, 0.3), essays=900):
    """Features, and three traits in [0, 1] that share most of what the features say."""
    dice = np.random.default_rng(0)
    x = dice.normal(size=(essays, 150))
    truth = x @ (dice.normal(size=(150, 1)) + 0.3 * dice.normal(size=(150, 3))) / 150**0.5
    return x, 0.5 + truth / 10, 0.5 + (truth + dice.normal(size=truth.shape) * noise) / 10


def stacked(x, human, network=None):
    fit = ridge.fit_ridge({"x": x[TRAIN]}, completed(human, TRAIN)[TRAIN])
    held_out = np.vstack([fit.held_out, fit.predict({"x": x[DEV]})])
    stack = fit_stack(network, held_out, human, len(TRAIN), 300)
    return stack.scores(network, held_out[DEV])


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


def test_traits_that_differ_only_in_scale_are_each_fitted_as_one_score_is():
    x, _, human = traits(essays=100)
    alone = ridge.fit_ridge({"x": x}, human[:, 0])
    both = ridge.fit_ridge({"x": x}, np.outer(human[:, 0], [1, 3]) + [0, 2])
    np.testing.assert_allclose(both.held_out, np.outer(alone.held_out, [1, 3]) + [0, 2])
    np.testing.assert_allclose(both.predict({"x": x})[:, 1], 3 * alone.predict({"x": x}) + 2)


def test_a_noisy_trait_gains_from_the_others_and_keeps_the_raters_spread():
    x, truth, human = traits(noise=(1.2, 0.2, 0.2))
    alone = ridge.fit_ridge({"x": x[TRAIN]}, human[TRAIN, 0]).predict({"x": x[DEV]})
    scores = stacked(x, human)
    assert correlation(scores[:, 0], truth[DEV, 0]) > correlation(alone, truth[DEV, 0]) + 0.03
    np.testing.assert_allclose(scores.std(axis=0), human.std(axis=0), rtol=0.15)
    np.testing.assert_allclose(scores.mean(axis=0), human[DEV].mean(axis=0), atol=0.02)


def test_a_trait_that_few_essays_have_gains_from_those_that_lack_it():
    x, truth, human = traits()
    human[np.arange(900) % 10 > 0, 0] = np.nan
    alone = ridge.fit_ridge({"x": x[:600:10]}, human[:600:10, 0]).predict({"x": x[DEV]})
    together = stacked(x, human)[:, 0]
    assert correlation(together, truth[DEV, 0]) > 0.85 > 0.7 > correlation(alone, truth[DEV, 0])


def test_a_network_that_knows_the_mean_helps_every_trait_and_keeps_them_apart():
    x, truth, human = traits(noise=1.0)
    plain, helped = stacked(x, human), stacked(x, human, truth[DEV].mean(axis=1))
    for trait in range(3):
        before, after = (correlation(s[:, trait], truth[DEV, trait]) for s in (plain, helped))
        assert after > before + 0.02
    assert correlation(helped[:, 0] - helped[:, 1], plain[:, 0] - plain[:, 1]) > 0.8


def test_a_trait_that_does_not_vary_in_training_gets_its_one_score():
    x, _, human = traits()
    human[:, 2], human[::2, 1] = 0.25, np.nan
    np.testing.assert_allclose(stacked(x, human)[:, 2], 0.25, atol=1e-6)
