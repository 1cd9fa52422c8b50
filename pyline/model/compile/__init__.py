"""From the editable network to the frozen struct."""
