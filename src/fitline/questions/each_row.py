"""What `--rows` says of each row."""

from __future__ import annotations

from fitline.doubled import Array
from fitline.inference.estimate import Estimate
from fitline.inference.rows import residuals_of, row_results
from fitline.sources.base import Batch


def row_columns(fit: Estimate, batch: Batch) -> dict[str, Array]:
    """For every row of the batch. The column `used` says which of them the fit had."""
    columns = row_results(fit, batch)._asdict()
    if fit.method.fits_the_mean:
        return columns
    common = {name: columns[name] for name in ("used", "fitted", "residual")}
    return common | fit.method.row_columns(fit, residuals_of(fit, batch))
