"""Each kind of replication, and a script that runs them on a Dask cluster of two processes."""

import json
import os
import subprocess
import sys

import joblib
import numpy as np

import netformula as nf
from netformula.estimation.parallel import run_tasks


def process_id(item, seed):
    return os.getpid()


def replicate():
    """Nothing here says where it runs."""
    waves, families = nf.datasets.sampson_waves(), nf.datasets.florentine_marriage()
    models = [nf.ergm("edges + mutual", wave) for wave in waves[:2]]
    models += [nf.tergm("Form(~edges + mutual)", waves), nf.ergm("edges + meandeg", waves[0])]
    many = nf.fit_many(models, seed=1, precision=0.2)
    design = nf.sampling.LinkTracing(seeds=2, waves=2)
    study = nf.sampling.study(nf.ergm("edges + gwesp", families), design, 4, seed=1, precision=0.2)
    bootstrap = models[0].fit("mple", seed=1, cov_type="bootstrap", nsim=60)
    numbers = {"many": many.params, "study": study.estimates, "bootstrap": bootstrap.bse}
    results = {name: repr(np.asarray(table).tolist()) for name, table in numbers.items()}
    return results | {"llf": many[2].llf, "failures": list(map(str, many.failures.values()))}


def on_dask():
    # Dask finds its address by opening a socket toward an outside one, so there must be no way out.
    links = subprocess.run(["ip", "-json", "link", "show", "up"], capture_output=True, check=True)
    if [link["ifname"] for link in json.loads(links.stdout)] != ["lo"]:
        sys.exit("Run this only in a network namespace that has nothing but the loopback.")
    from distributed import Client

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": sys.argv[1]}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        workers = list(client.run(os.getpid).values())
        with joblib.parallel_config(backend="dask"):
            used = run_tasks(process_id, range(40), seed=0)
            before = _tasks_run(client)
            results = replicate()
            sent = _tasks_run(client) - before
    print(json.dumps({"workers": workers, "used": used, "sent": sent, "results": results}))


def _tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


if __name__ == "__main__":
    on_dask()
