"""Product-form queueing networks: mean value analysis, normalising constants and bounds."""

from pyline.api.pfqn.bounds import (
    pfqn_qzgblow,
    pfqn_qzgbup,
    pfqn_xzabalow,
    pfqn_xzabaup,
    pfqn_xzgsblow,
    pfqn_xzgsbup,
)
from pyline.api.pfqn.mva import (
    pfqn_bs,
    pfqn_linearizer,
    pfqn_mva,
    pfqn_mva_single_class,
    pfqn_mvald,
    pfqn_mvams,
    pfqn_mvamx,
)
from pyline.api.pfqn.nc import pfqn_ca, pfqn_gld, pfqn_gldsingle, pfqn_joint, pfqn_nc, pfqn_ncld

__all__ = [
    "pfqn_bs",
    "pfqn_ca",
    "pfqn_gld",
    "pfqn_gldsingle",
    "pfqn_joint",
    "pfqn_linearizer",
    "pfqn_mva",
    "pfqn_mva_single_class",
    "pfqn_mvald",
    "pfqn_mvams",
    "pfqn_mvamx",
    "pfqn_nc",
    "pfqn_ncld",
    "pfqn_qzgblow",
    "pfqn_qzgbup",
    "pfqn_xzabalow",
    "pfqn_xzabaup",
    "pfqn_xzgsblow",
    "pfqn_xzgsbup",
]
