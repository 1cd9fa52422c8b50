"""Formulas for single queues, under the names of `line_solver.api.qsys`.

A family's module is imported when one of its names is first used.
"""

# ruff: noqa: F401
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyline.api.qsys.bounds.extremes import qsys_gig1_bnds_extremal, qsys_maxima_twomoment
    from pyline.api.qsys.bounds.robust import qsys_gig1_rq, qsys_gig1_rqt, qsys_gigk_rqt, qsys_gigk_rqt_gamma
    from pyline.api.qsys.bounds.tandem import qsys_tandem_ub_ciucu
    from pyline.api.qsys.closed_form.blocking import qsys_mg1k_loss_mgs, qsys_mm1k_loss, qsys_mmcc_retrial_fp
    from pyline.api.qsys.closed_form.classical import (
        qsys_gm1,
        qsys_mg1,
        qsys_mginf,
        qsys_mm1,
        qsys_mmck,
        qsys_mminf,
        qsys_mmk,
        qsys_mxm1,
    )
    from pyline.api.qsys.closed_form.erlang import erlang_b, erlang_c
    from pyline.api.qsys.closed_form.qed import qsys_mmk_qed, qsys_mmk_qed_alpha, qsys_mmk_qed_staffing
    from pyline.api.qsys.closed_form.two_moment import (
        qsys_gg1,
        qsys_gig1_approx_allencunneen,
        qsys_gig1_approx_gelenbe,
        qsys_gig1_approx_heyman,
        qsys_gig1_approx_kimura,
        qsys_gig1_approx_kingman,
        qsys_gig1_approx_klb,
        qsys_gig1_approx_kobayashi,
        qsys_gig1_approx_marchal,
        qsys_gig1_approx_myskja,
        qsys_gig1_approx_myskja2,
        qsys_gig1_approx_whitt,
        qsys_gig1_lbnd,
        qsys_gig1_ubnd_kingman,
        qsys_gigk_approx,
        qsys_gigk_approx_cosmetatos,
        qsys_gigk_approx_kingman,
        qsys_gigk_approx_whitt,
    )
    from pyline.api.qsys.impatience.abandonment import qsys_erlanga, qsys_mgisrgi_whitt
    from pyline.api.qsys.impatience.many_server import qsys_ggingi_tga, qsys_ggisgi_fluid, qsys_ggnm_diffusion
    from pyline.api.qsys.impatience.reneging import convert_patience_to_regimes
    from pyline.api.qsys.impatience.retrial import QueueType, RetrialQueueResult, qsys_bmapphnn_retrial
    from pyline.api.qsys.impatience_models import (
        RenegingInfo,
        RetrialInfo,
        detect_reneging_topology,
        has_reneging_patience,
        qsys_is_retrial,
        solver_mam_retrial,
    )
    from pyline.api.qsys.matrix.batch_arrivals import qsys_bmapm1
    from pyline.api.qsys.matrix.conversions import extract_bmap_matrices, extract_ph_params, ph_to_map
    from pyline.api.qsys.matrix.deterministic_service import qsys_mapd1, qsys_mapdc, qsys_mdc_crommelin
    from pyline.api.qsys.matrix.finite_buffer import (
        qsys_mapg1k,
        qsys_mapg1k_perflow,
        qsys_mg1k_loss,
        qsys_mmapg1k,
    )
    from pyline.api.qsys.matrix.map_multi import MapPhcResult, qsys_mapmc, qsys_mapphc
    from pyline.api.qsys.matrix.map_single import (
        QueueResult,
        qsys_mapm1,
        qsys_mapmap1,
        qsys_mapph1,
        qsys_phph1,
    )
    from pyline.api.qsys.matrix.marked_arrivals import MmapGk1Result, qsys_mapg1, qsys_mmapgk1
    from pyline.api.qsys.matrix.renewal_arrivals import qsys_dmc, qsys_phm1, qsys_phmc
    from pyline.api.qsys.retrial_analyzer import (
        BmapMatrix,
        PhDistribution,
        QbdStatespace,
        RetrialQueueAnalyzer,
    )
    from pyline.api.qsys.scheduling.job_classes import (
        qsys_mg1_lrpt,
        qsys_mg1_prio,
        qsys_mg1_setf,
        qsys_mm1_dps,
        qsys_mm1_ps,
    )
    from pyline.api.qsys.scheduling.processor_sharing import qsys_mg1_ps
    from pyline.api.qsys.scheduling.shared_workload import qsys_ldps_workload
    from pyline.api.qsys.scheduling.size_based import qsys_mg1_fb, qsys_mg1_psjf, qsys_mg1_srpt
    from pyline.api.qsys.time_varying.fluid import qsys_gtmtst_fluid
    from pyline.api.qsys.time_varying.infinite_server import qsys_mtginf, qsys_mtgs0_mol
    from pyline.api.qsys.time_varying.lindley import (
        qsys_hh1_lindley,
        qsys_lindley_moment,
        qsys_mm1_lindley,
        qsys_mm1_tandem_lindley,
        qsys_tandem_lindley,
    )

_FAMILIES = {
    "impatience.abandonment": "qsys_mgisrgi_whitt qsys_erlanga",
    "matrix.batch_arrivals": "qsys_bmapm1",
    "closed_form.blocking": "qsys_mm1k_loss qsys_mg1k_loss_mgs qsys_mmcc_retrial_fp",
    "closed_form.classical": "qsys_mm1 qsys_mmk qsys_mmck qsys_mg1 qsys_gm1 qsys_mminf qsys_mginf qsys_mxm1",
    "matrix.deterministic_service": "qsys_mdc_crommelin qsys_mapdc qsys_mapd1",
    "closed_form.erlang": "erlang_b erlang_c",
    "bounds.extremes": "qsys_gig1_bnds_extremal qsys_maxima_twomoment",
    "matrix.finite_buffer": "qsys_mapg1k qsys_mmapg1k qsys_mapg1k_perflow qsys_mg1k_loss",
    "time_varying.fluid": "qsys_gtmtst_fluid",
    "impatience_models": (
        "RetrialInfo RenegingInfo qsys_is_retrial detect_reneging_topology "
        "has_reneging_patience solver_mam_retrial"
    ),
    "scheduling.job_classes": "qsys_mg1_prio qsys_mg1_setf qsys_mg1_lrpt qsys_mm1_ps qsys_mm1_dps",
    "time_varying.lindley": (
        "qsys_lindley_moment qsys_mm1_lindley qsys_hh1_lindley qsys_mm1_tandem_lindley qsys_tandem_lindley"
    ),
    "impatience.many_server": "qsys_ggisgi_fluid qsys_ggingi_tga qsys_ggnm_diffusion",
    "matrix.map_multi": "MapPhcResult qsys_mapmc qsys_mapphc",
    "matrix.map_single": "QueueResult qsys_mapph1 qsys_phph1 qsys_mapm1 qsys_mapmap1",
    "matrix.marked_arrivals": "MmapGk1Result qsys_mmapgk1 qsys_mapg1",
    "matrix.conversions": "ph_to_map extract_bmap_matrices extract_ph_params",
    "scheduling.processor_sharing": "qsys_mg1_ps",
    "closed_form.qed": "qsys_mmk_qed_alpha qsys_mmk_qed qsys_mmk_qed_staffing",
    "impatience.reneging": "convert_patience_to_regimes",
    "matrix.renewal_arrivals": "qsys_phm1 qsys_phmc qsys_dmc",
    "impatience.retrial": "QueueType RetrialQueueResult qsys_bmapphnn_retrial",
    "retrial_analyzer": "BmapMatrix PhDistribution QbdStatespace RetrialQueueAnalyzer",
    "bounds.robust": "qsys_gig1_rq qsys_gigk_rqt qsys_gig1_rqt qsys_gigk_rqt_gamma",
    "scheduling.shared_workload": "qsys_ldps_workload",
    "scheduling.size_based": "qsys_mg1_srpt qsys_mg1_psjf qsys_mg1_fb",
    "bounds.tandem": "qsys_tandem_ub_ciucu",
    "time_varying.infinite_server": "qsys_mtginf qsys_mtgs0_mol",
    "closed_form.two_moment": (
        "qsys_gig1_approx_allencunneen qsys_gig1_approx_heyman qsys_gig1_approx_marchal "
        "qsys_gig1_approx_klb qsys_gig1_approx_whitt qsys_gig1_approx_kobayashi "
        "qsys_gig1_approx_gelenbe qsys_gig1_approx_kimura qsys_gig1_approx_myskja "
        "qsys_gig1_approx_myskja2 qsys_gig1_ubnd_kingman qsys_gig1_approx_kingman "
        "qsys_gig1_lbnd qsys_gg1 qsys_gigk_approx qsys_gigk_approx_kingman "
        "qsys_gigk_approx_cosmetatos qsys_gigk_approx_whitt"
    ),
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
__all__ = sorted(_FAMILY_OF)


def __getattr__(name: str) -> Any:
    if name not in _FAMILY_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_FAMILY_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
