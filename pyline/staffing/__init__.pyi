from .demand import Demand as Demand
from .evaluation import evaluate as evaluate, overall as overall, trajectory as trajectory
from .inputs.layout import Layout as Layout
from .inputs.reading import Reading as Reading, inspect as inspect, read_demand as read_demand
from .plans import read_plan as read_plan
from .reports.output import write as write
from .reports.plots import plot as plot
from .sample import sample_demand as sample_demand
from .search.history import over_history as over_history
from .search.planning import plan as plan
from .search.rosters import Roster as Roster, cover as cover
from .search.shifts import Shift as Shift, read_shifts as read_shifts
from .search.sweeps import compare as compare, sweep as sweep
from .search.uncertainty import spread as spread, spread_summary as spread_summary
from .study import Settings as Settings
