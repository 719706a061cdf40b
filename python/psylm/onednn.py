"""When to multiply matrices with oneDNN, which comes with torch."""

import torch


def onednn_suits() -> bool:
    """For float32 on this processor. On AMD's, oneDNN is over twice as fast as torch's
    default product, and it is made for Intel's. Other makes keep the default."""
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )
