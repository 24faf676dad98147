from dataclasses import dataclass

from ads.priors.network import NetworkPrior


@dataclass(eq=False, kw_only=True)
class PicturePrior(NetworkPrior):
    pass
