from .bounds.extremes import (
    qsys_gig1_bnds_extremal as qsys_gig1_bnds_extremal,
    qsys_maxima_twomoment as qsys_maxima_twomoment,
)
from .bounds.robust import (
    qsys_gig1_rq as qsys_gig1_rq,
    qsys_gig1_rqt as qsys_gig1_rqt,
    qsys_gigk_rqt as qsys_gigk_rqt,
    qsys_gigk_rqt_gamma as qsys_gigk_rqt_gamma,
)
from .bounds.tandem import qsys_tandem_ub_ciucu as qsys_tandem_ub_ciucu
from .closed_form.blocking import (
    qsys_mg1k_loss_mgs as qsys_mg1k_loss_mgs,
    qsys_mm1k_loss as qsys_mm1k_loss,
    qsys_mmcc_retrial_fp as qsys_mmcc_retrial_fp,
)
from .closed_form.classical import (
    qsys_gm1 as qsys_gm1,
    qsys_mg1 as qsys_mg1,
    qsys_mginf as qsys_mginf,
    qsys_mm1 as qsys_mm1,
    qsys_mmck as qsys_mmck,
    qsys_mminf as qsys_mminf,
    qsys_mmk as qsys_mmk,
    qsys_mxm1 as qsys_mxm1,
)
from .closed_form.erlang import erlang_b as erlang_b, erlang_c as erlang_c
from .closed_form.qed import (
    qsys_mmk_qed as qsys_mmk_qed,
    qsys_mmk_qed_alpha as qsys_mmk_qed_alpha,
    qsys_mmk_qed_staffing as qsys_mmk_qed_staffing,
)
from .closed_form.two_moment import (
    qsys_gg1 as qsys_gg1,
    qsys_gig1_approx_allencunneen as qsys_gig1_approx_allencunneen,
    qsys_gig1_approx_gelenbe as qsys_gig1_approx_gelenbe,
    qsys_gig1_approx_heyman as qsys_gig1_approx_heyman,
    qsys_gig1_approx_kimura as qsys_gig1_approx_kimura,
    qsys_gig1_approx_kingman as qsys_gig1_approx_kingman,
    qsys_gig1_approx_klb as qsys_gig1_approx_klb,
    qsys_gig1_approx_kobayashi as qsys_gig1_approx_kobayashi,
    qsys_gig1_approx_marchal as qsys_gig1_approx_marchal,
    qsys_gig1_approx_myskja as qsys_gig1_approx_myskja,
    qsys_gig1_approx_myskja2 as qsys_gig1_approx_myskja2,
    qsys_gig1_approx_whitt as qsys_gig1_approx_whitt,
    qsys_gig1_lbnd as qsys_gig1_lbnd,
    qsys_gig1_ubnd_kingman as qsys_gig1_ubnd_kingman,
    qsys_gigk_approx as qsys_gigk_approx,
    qsys_gigk_approx_cosmetatos as qsys_gigk_approx_cosmetatos,
    qsys_gigk_approx_kingman as qsys_gigk_approx_kingman,
    qsys_gigk_approx_whitt as qsys_gigk_approx_whitt,
)
from .impatience.abandonment import qsys_erlanga as qsys_erlanga, qsys_mgisrgi_whitt as qsys_mgisrgi_whitt
from .impatience.many_server import (
    qsys_ggingi_tga as qsys_ggingi_tga,
    qsys_ggisgi_fluid as qsys_ggisgi_fluid,
    qsys_ggnm_diffusion as qsys_ggnm_diffusion,
)
from .impatience.reneging import convert_patience_to_regimes as convert_patience_to_regimes
from .impatience.retrial import (
    QueueType as QueueType,
    RetrialQueueResult as RetrialQueueResult,
    qsys_bmapphnn_retrial as qsys_bmapphnn_retrial,
)
from .impatience.models import (
    RenegingInfo as RenegingInfo,
    RetrialInfo as RetrialInfo,
    detect_reneging_topology as detect_reneging_topology,
    has_reneging_patience as has_reneging_patience,
    qsys_is_retrial as qsys_is_retrial,
    solver_mam_retrial as solver_mam_retrial,
)
from .matrix.batch_arrivals import qsys_bmapm1 as qsys_bmapm1
from .matrix.conversions import (
    extract_bmap_matrices as extract_bmap_matrices,
    extract_ph_params as extract_ph_params,
    ph_to_map as ph_to_map,
)
from .matrix.deterministic_service import (
    qsys_mapd1 as qsys_mapd1,
    qsys_mapdc as qsys_mapdc,
    qsys_mdc_crommelin as qsys_mdc_crommelin,
)
from .matrix.finite_buffer import (
    qsys_mapg1k as qsys_mapg1k,
    qsys_mapg1k_perflow as qsys_mapg1k_perflow,
    qsys_mg1k_loss as qsys_mg1k_loss,
    qsys_mmapg1k as qsys_mmapg1k,
)
from .matrix.map_multi import (
    MapPhcResult as MapPhcResult,
    qsys_mapmc as qsys_mapmc,
    qsys_mapphc as qsys_mapphc,
)
from .matrix.map_single import (
    QueueResult as QueueResult,
    qsys_mapm1 as qsys_mapm1,
    qsys_mapmap1 as qsys_mapmap1,
    qsys_mapph1 as qsys_mapph1,
    qsys_phph1 as qsys_phph1,
)
from .matrix.marked_arrivals import (
    MmapGk1Result as MmapGk1Result,
    qsys_mapg1 as qsys_mapg1,
    qsys_mmapgk1 as qsys_mmapgk1,
)
from .matrix.renewal_arrivals import qsys_dmc as qsys_dmc, qsys_phm1 as qsys_phm1, qsys_phmc as qsys_phmc
from .impatience.models import (
    BmapMatrix as BmapMatrix,
    PhDistribution as PhDistribution,
    QbdStatespace as QbdStatespace,
    RetrialQueueAnalyzer as RetrialQueueAnalyzer,
)
from .scheduling.job_classes import (
    qsys_mg1_lrpt as qsys_mg1_lrpt,
    qsys_mg1_prio as qsys_mg1_prio,
    qsys_mg1_setf as qsys_mg1_setf,
    qsys_mm1_dps as qsys_mm1_dps,
    qsys_mm1_ps as qsys_mm1_ps,
)
from .scheduling.processor_sharing import qsys_mg1_ps as qsys_mg1_ps
from .scheduling.shared_workload import qsys_ldps_workload as qsys_ldps_workload
from .scheduling.size_based import (
    qsys_mg1_fb as qsys_mg1_fb,
    qsys_mg1_psjf as qsys_mg1_psjf,
    qsys_mg1_srpt as qsys_mg1_srpt,
)
from .time_varying.fluid import qsys_gtmtst_fluid as qsys_gtmtst_fluid
from .time_varying.infinite_server import qsys_mtginf as qsys_mtginf, qsys_mtgs0_mol as qsys_mtgs0_mol
from .time_varying.lindley import (
    qsys_hh1_lindley as qsys_hh1_lindley,
    qsys_lindley_moment as qsys_lindley_moment,
    qsys_mm1_lindley as qsys_mm1_lindley,
    qsys_mm1_tandem_lindley as qsys_mm1_tandem_lindley,
    qsys_tandem_lindley as qsys_tandem_lindley,
)
