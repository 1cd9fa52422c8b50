"""The families of stations, by how they divide their servers among jobs. `families` dispatches to them."""
