import pytest

from pytest_familywise.data.items import read_metrics

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    "returned",
    [
        torch.tensor([True, False]),
        torch.tensor([[1.0], [0.0]], dtype=torch.bfloat16, requires_grad=True),
        list(torch.tensor([1.0, 0.0], requires_grad=True)),
        dict(zip(torch.arange(2), torch.tensor([True, False]), strict=True)),
        list(zip(torch.arange(2), torch.tensor([True, False]), strict=True)),
        {"id": torch.arange(2), "right": torch.tensor([1, 0])},
    ],
)
def test_scores_and_ids_may_be_tensors(returned):
    ((ids, scores, _),) = read_metrics(returned, [], lambda name: (0, 1)).values()
    assert (ids, scores.tolist()) == (["0", "1"], [1, 0])
