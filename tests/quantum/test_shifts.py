"""Gradients from measurements, against autograd."""

import pytest
import torch

from functorial import ChannelFunctor, CircuitFunctor, FunctorialError, Grammar, learn
from functorial.quantum import Hardware, Noise

pytestmark = pytest.mark.usefixtures("seeded")
tiny = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"})
PARSES = [tiny.parse("cats eat cats"), tiny.parse("fish eat cats")]
OB, MANY = {"n": 1, "s": 1}, 10**15


def gradient(Q, hardware, reading):
    Q.hardware = hardware
    weights = [weight for weight in Q.parameters() if weight.numel()]
    return torch.cat([grad.flatten() for grad in torch.autograd.grad(reading(Q), weights)])


def first_chances(Q):
    return Q.read(PARSES).features[:, 0] @ torch.tensor([1.0, -2.0], dtype=torch.float64)


def swap_test(Q):
    return Q.read(PARSES[:1]).overlap(Q.read(PARSES[1:])).sum()


@pytest.mark.parametrize(
    ("make", "reading", "noise"),
    [
        (lambda: CircuitFunctor(OB, vectors=None), first_chances, None),
        (lambda: CircuitFunctor(OB, ansatz="sim14", vectors=None), first_chances, None),
        (
            lambda: CircuitFunctor(OB, ansatz="iqp", vectors=None, ancillas=1, discard=True),
            first_chances,
            None,
        ),
        (lambda: ChannelFunctor(vectors=None), first_chances, Noise(0.01, 0.02, 0.03)),
        (lambda: ChannelFunctor(1, vectors=None), swap_test, 0.02),
    ],
)
def test_shifts_give_the_exact_gradient(make, reading, noise):
    Q = make().extend(PARSES).double()
    for weight in Q.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    exact = gradient(Q, Hardware(noise=noise), reading)
    measured = gradient(Q, Hardware(shots=MANY, noise=noise), reading)
    assert exact.abs().max() > 0.01
    torch.testing.assert_close(measured, exact, atol=1e-4, rtol=1e-4)


def test_shifts_run_on_a_device():
    Q = CircuitFunctor(OB, vectors=None).extend(PARSES).double()
    measured = gradient(Q, Hardware("default.qubit"), first_chances)
    torch.testing.assert_close(measured, gradient(Q, None, first_chances))


@pytest.mark.parametrize(("optimiser", "epochs"), [("spsa", 200), ("parameter-shift", 25)])
def test_a_channel_trains_from_shots(optimiser, epochs):
    X, hardware = ["cats eat fish", "fish eat cats"], Hardware(shots=1000, noise=Noise(0, 0.01))
    Q = ChannelFunctor(1, vectors=None, hardware=hardware)
    model = learn.Classifier(Q, grammar=tiny, optimiser=optimiser, epochs=epochs, random_state=0)
    assert model.fit(X, [0, 1]).predict_proba(X).diagonal().min() > 0.7


def test_shifts_need_hardware():
    model = learn.Classifier(ChannelFunctor(1, vectors=None), optimiser="parameter-shift")
    with pytest.raises(FunctorialError, match="exact ones"):
        model.fit(PARSES, [0, 1])
