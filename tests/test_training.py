import numpy as np
import pytest

from benchmarks.unlabelled import using
from oddrows import RarityDetector, load, save
from oddrows.methods.rarity.measures import MEASURES
from oddrows.methods.rarity.network import INPUT_MEASURES, Network
from training import descent
from training.__main__ import GROUPS
from training.examples import labelled_examples, made_up_examples
from training.made_up import FAULTS


def test_every_measure_is_in_one_group():
    assert sorted(name for group in GROUPS.values() for name in group) == sorted(MEASURES)


@pytest.mark.parametrize("margin", [0, descent.CLEARANCE])
def test_the_gradient_is_that_of_the_loss(rng, margin):
    n_inputs, signs, rivals = len(INPUT_MEASURES), np.array([1, -1, 1]), 1 + descent.N_NEGATIVES
    weights = Network._make(rng.normal(0, 0.2, shape) for shape in (n_inputs, (n_inputs, 3), 3, 3))
    inputs = rng.normal(size=(4 * rivals, n_inputs))

    def loss(weights):
        signed = weights._replace(hidden=weights.hidden * signs, output=weights.output * signs)
        odds = np.exp(signed.apply(inputs.T)).reshape(4, rivals)
        odds[:, 0] /= np.exp(margin)
        p = odds[:, 0] / odds.sum(axis=1)
        losses = -np.log(p) if margin else -((p * rivals) ** descent.Q) / descent.Q
        decayed = sum((part**2).sum() for part in weights._replace(biases=np.zeros(1)))
        return losses.mean() + descent.WEIGHT_DECAY * decayed / 2

    steps = [1e-7 * rng.normal(size=part.shape) for part in weights]
    slopes = descent.gradient(weights, signs, inputs, np.full(4, margin > 0))
    above, below = (
        loss(Network._make(map(move, weights, steps))) for move in (np.add, np.subtract)
    )
    change = (above - below) / 2
    assert change == pytest.approx(sum(map(np.vdot, slopes, steps)), rel=1e-3)


def test_a_short_training_finds_faults_and_a_model_file_keeps_its_weights(
    rng, tmp_path, monkeypatch
):
    X, y = rng.normal(size=(300, 3)).round(), np.arange(300) < 9
    X[y, 0] += 20.5
    np.savez(tmp_path / "table.npz", X=X, y=y)
    tables = labelled_examples(tmp_path / "table.npz")
    assert [table.protocol for table in tables] == ["dirty", "clean", "categories"]
    tables += [table for seed in range(len(FAULTS)) for table in made_up_examples(seed)]
    monkeypatch.setattr(descent, "N_STEPS", 60)
    network = Network._make(map(np.float64, descent.fit_network(tables, without=["dip"])))
    assert not network.hidden[np.isin(INPUT_MEASURES, "dip")].any()

    with using(network):
        detector = RarityDetector().fit(X)
    assert detector.outlier_scores_[y].min() > detector.outlier_scores_[~y].max()
    save(detector, tmp_path / "model")
    scores = load(tmp_path / "model").outlier_score(X)
    np.testing.assert_array_equal(scores, detector.outlier_scores_)
    assert not np.allclose(scores, RarityDetector().fit(X).outlier_scores_)
