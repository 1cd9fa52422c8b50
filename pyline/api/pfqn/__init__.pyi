from .bounds import (
    pfqn_qzgblow as pfqn_qzgblow,
    pfqn_qzgbup as pfqn_qzgbup,
    pfqn_xzabalow as pfqn_xzabalow,
    pfqn_xzabaup as pfqn_xzabaup,
    pfqn_xzgsblow as pfqn_xzgsblow,
    pfqn_xzgsbup as pfqn_xzgsbup,
)
from .mva import (
    pfqn_bs as pfqn_bs,
    pfqn_linearizer as pfqn_linearizer,
    pfqn_mva as pfqn_mva,
    pfqn_mva_single_class as pfqn_mva_single_class,
    pfqn_mvald as pfqn_mvald,
    pfqn_mvams as pfqn_mvams,
    pfqn_mvamx as pfqn_mvamx,
)
from .nc import (
    pfqn_ca as pfqn_ca,
    pfqn_gld as pfqn_gld,
    pfqn_gldsingle as pfqn_gldsingle,
    pfqn_joint as pfqn_joint,
    pfqn_nc as pfqn_nc,
    pfqn_ncld as pfqn_ncld,
)
