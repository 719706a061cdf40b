"""Read a target's log probability, and more, from whole predicted distributions."""

from collections.abc import Callable

import torch
from torch import Tensor

from psylm.scoring.engines.interface import Readout

ROWS_AT_ONCE = 128


def read_distributions(
    logits_of: Callable[[Tensor], Tensor],
    readers: Tensor,
    targets: Tensor,
    readout: Readout,
) -> Tensor:
    """A row for each target and a column for each of `readout.columns`.

    `logits_of` gives the logits at some of `readers`; few are held at a time.
    """
    boundary = torch.tensor(readout.boundary, dtype=torch.long, device=targets.device)
    blocks = []
    for rows, wanted in zip(
        readers.split(ROWS_AT_ONCE), targets.split(ROWS_AT_ONCE), strict=True
    ):
        logits = logits_of(rows).float()
        # log_softmax's sum drops small terms, which adds up to 1e-2 over a long text.
        log_probs = logits - logits.logsumexp(1, keepdim=True)
        own = log_probs.gather(1, wanted[:, None].to(log_probs.device))
        columns = [own]
        if readout.rank:
            columns.append((log_probs > own).sum(1, keepdim=True) + 1)
        if readout.entropy:
            columns.append(torch.special.entr(log_probs.exp()).sum(1, keepdim=True))
        if readout.top_k:
            top = log_probs.topk(readout.top_k)
        if readout.boundary:
            is_boundary = log_probs.new_zeros(log_probs.shape[1]).index_fill_(
                0, boundary, 1
            )
            columns.append((log_probs.exp_() * is_boundary).sum(1, keepdim=True).log())
        if readout.top_k:
            columns += [top.indices, top.values]
        blocks.append(torch.cat([column.float() for column in columns], 1))
    return torch.cat(blocks)
