import pytest
import torch

from functorial.core import memory

GB = 10**9
VERSION_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
VERSION_2 = "memory.max", "memory.current", "inactive_file"


@pytest.mark.parametrize(
    ("membership", "limited", "names"),
    [
        ("0::/\n", ".", VERSION_2),  # a container
        ("0::/jobs/7/step\n", "jobs/7", VERSION_2),  # a job on a cluster
        ("5:cpu:/\n4:memory:/docker/abc\n0::/\n", "memory", VERSION_1),
    ],
)
def test_a_control_group_s_limit_counts(membership, limited, names, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    limit, usage, droppable = names
    folder, cpu = tmp_path / limited, torch.device("cpu")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / usage).write_text(f"{GB - 1000}\n")
    (folder / "memory.stat").write_text(f"anon 5\n{droppable} {GB // 10 - 1000}\n")
    (folder / limit).write_text(f"{GB}\n")
    assert memory.shortfall(GB / 40, 4, cpu) == "needs 0.2 GB, and 0.1 GB is free"
    (folder / limit).write_text("max\n")
    assert not memory.shortfall(GB / 40, 4, cpu)
