from splitproof.pages.parts import run_compare, run_history, show
from splitproof.pages.parts.handover import handover_panel
from splitproof.pages.parts.runs import current_entry, require_run

TABS = {
    "Hand over": handover_panel,
    "Verify": run_history.verification,
    "Compare": run_compare.compare,
    "History": run_history.history,
}

show.heading("Runs", "What can I hand over?")
if current_entry() is None:
    run_history.deleted_runs()
show.tabs(TABS, require_run())
