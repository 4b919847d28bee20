import pennylane as qml
import pytest
import torch

from functorial import FunctorialError
from functorial.quantum import Hardware, QuantumSelfAttention
from functorial.quantum.attention import Measurement, staircase


def ring(angles, wires):
    for wire in wires:
        qml.Rot(next(angles), next(angles), 0.4, wire)
        qml.CRX(next(angles), [wire, wires[wire - 1]])


pytestmark = pytest.mark.usefixtures("seeded")


@pytest.mark.parametrize(
    ("size", "measured", "circuit"),
    [(64, 1, staircase), (12, 2, staircase), (1, 1, ring), (8, 3, ring)],
)
def test_measurements_and_gradients_are_pennylane_s(size, measured, circuit):
    ours = Measurement(size, 2, measured, circuit).double()
    wires, x = range(ours.qubits), torch.randn(5, 2, size, dtype=torch.float64, requires_grad=True)

    @qml.qnode(qml.device("default.qubit"))
    def theirs(vectors, angles):
        qml.AmplitudeEmbedding(vectors, wires, pad_with=0.0, normalize=True)
        circuit(iter(angles), wires)
        return [qml.expval(qml.Z(wire)) for wire in wires[-measured:]]

    expected = torch.stack([torch.stack(theirs(x[:, i], ours.angles[i]), -1) for i in range(2)], 1)
    torch.testing.assert_close(ours(x), expected)
    seed = torch.randn_like(expected)
    grads = (torch.autograd.grad(y, [x, ours.angles], seed) for y in (ours(x), expected))
    torch.testing.assert_close(*grads)


@pytest.mark.parametrize("score", ["gaussian", "product"])
@pytest.mark.parametrize(("width", "measured"), [(12, 1), (4, 2)])
def test_scores_come_from_the_measurements(score, width, measured):
    layer, x = QuantumSelfAttention(width, 2, measured, score), torch.randn(3, 5, width)
    projected = layer.inward(x).view(3, 5, 6, -1)
    q, k = layer.measurement(projected[:, :, :4]).transpose(1, 2).split(2, dim=1)
    scores = -torch.cdist(q, k).square() if score == "gaussian" else q @ k.mT
    weights = (layer.log_scale.exp()[:, None] * scores).softmax(dim=-1)
    mixed = weights @ projected[:, :, 4:].transpose(1, 2)
    torch.testing.assert_close(layer(x), layer.outward(mixed.transpose(1, 2).flatten(2)))


def test_zero_rows_and_masks():
    layer, x = QuantumSelfAttention(8), torch.randn(1, 3, 8)
    torch.nn.init.zeros_(layer.inward.bias)
    padded = torch.cat([x, torch.zeros(1, 2, 8)], dim=1).requires_grad_()
    result = layer(padded, key_padding_mask=torch.arange(5)[None] >= 3)
    torch.testing.assert_close(result[:, :3], layer(x))
    grads = torch.autograd.grad(result.sum(), [padded, *layer.parameters()])
    assert all(grad.isfinite().all() for grad in grads)


def test_the_same_weights_run_with_shots():
    layer, x = (
        Measurement(6, 2, measured=2),
        torch.randn(2, 2, 6) * torch.tensor([1, 0])[:, None, None],
    )
    exact = layer(x)
    layer.hardware = Hardware(shots=20_000)
    assert 0 < (layer(x) - exact).abs().max() < 0.03


def test_bad_sizes():
    with pytest.raises(FunctorialError, match="does not divide"):
        QuantumSelfAttention(10, heads=4)
    with pytest.raises(FunctorialError, match="has 2 qubits, not 3"):
        QuantumSelfAttention(4, measured=3)
