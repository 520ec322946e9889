"""The only classes that a file can name."""

# The name in the file, which never changes, and where the class is now.
CLASSES = {
    "imputation results": "netformula.results.imputations:ImputationResults",
    "network": "netformula.data.network:Network",
    "results": "netformula.results.results:Results",
}
