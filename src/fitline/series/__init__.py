"""Rows in time: their step, their order, their lags, and sums over neighbours."""
