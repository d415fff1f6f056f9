"""The paper's grids as data, the sweep that runs them, and the statistics over seeds."""
