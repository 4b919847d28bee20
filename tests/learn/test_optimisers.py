import numpy as np
import torch
from torch import nn

from functorial.core.table import Table
from functorial.learn.training.optimisers import Adam, Rule


def test_each_row_follows_torch_s_adam_on_the_steps_that_read_it():
    table = Table(2)
    table.append(torch.arange(6.0).view(3, 2))
    table.sparse = True
    ours = Adam(dict.fromkeys(table.parameters(), Rule(0.1, l2=0.01, by_row=True)))
    rows = [nn.Parameter(row) for row in torch.arange(6.0).view(3, 2)]
    theirs = torch.optim.Adam(rows, 0.1, weight_decay=0.02)
    for read in [0, 1, 1], [0], [0], [1, 0]:
        ours.step(lambda read=read: table(np.array(read)).sin().sum())
        theirs.zero_grad()
        sum(rows[row].sin().sum() for row in read).backward()
        theirs.step()
    torch.testing.assert_close(table(np.arange(3)), torch.stack(rows))


def test_other_parameters_follow_torch_s_adam():
    ours, theirs = (
        [nn.Parameter(torch.tensor(x)) for x in (2.0, [[1.0, 3.0]], [1 + 2j])] for _ in "ab"
    )
    adam, reference = Adam(dict.fromkeys(ours, Rule(0.1))), torch.optim.Adam(theirs, 0.1)
    for _ in range(4):
        adam.step(lambda: sum(p.sin().abs().sum() for p in ours))
        reference.zero_grad()
        sum(p.sin().abs().sum() for p in theirs).backward()
        reference.step()
    torch.testing.assert_close(ours, theirs)
