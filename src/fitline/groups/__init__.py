"""`--by`: a fit for each group.

Plain least squares is summed and solved for all the groups at once, as a `Stack` of arrays. Any other fit, and any
group too hard for float64, gets its own rows from the spool and is fitted as a table of its own would be.
"""
