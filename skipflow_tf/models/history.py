"""What training reports after each epoch."""

import dataclasses
import math


@dataclasses.dataclass(frozen=True)
class Epoch:
    epoch: int  # Counted from 1.
    seconds: float  # Training and the dev pass.
    loss: float
    dev_qwk: float
    dev_loss: float
    seed: int  # Tells an ensemble's members apart.

    @property
    def merit(self) -> tuple[float, float]:
        """Early on, every rounded score can be the same; the dev loss breaks such ties."""
        return -1.0 if math.isnan(self.dev_qwk) else self.dev_qwk, -self.dev_loss
