"""This process's place in a cluster, as `TF_CONFIG` gives it."""

import dataclasses
import json
import os

from shaped_tf.common.errors import ShapedError

_JOBS = ("chief", "worker", "ps")


@dataclasses.dataclass(frozen=True)
class Cluster:
    """The addresses of each job's tasks, and which task this process is."""

    jobs: dict[str, list[str]]
    job: str = "chief"
    index: int = 0

    @classmethod
    def from_environment(cls) -> "Cluster":
        """Reads `TF_CONFIG`. Without it, the process is a chief with no peers."""
        try:
            config = json.loads(os.environ.get("TF_CONFIG") or "{}")
            jobs = {job: list(tasks) for job, tasks in config.get("cluster", {}).items() if tasks}
            if not jobs:
                return cls({})
            cluster = cls(jobs, config["task"]["type"], int(config["task"]["index"]))
            ports = [int(address.rpartition(":")[2]) for address in cluster.addresses().values()]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ShapedError(
                f"TF_CONFIG is not valid ({type(error).__name__}: {error}). It should look like "
                '{"cluster": {"worker": ["HOST:PORT"]}, "task": {"type": "worker", "index": 0}}'
            ) from error
        if unknown := [job for job in jobs if job not in _JOBS]:
            raise ShapedError(f"TF_CONFIG has a job {unknown[0]!r}. Jobs are {', '.join(_JOBS)}.")
        if cluster.name not in cluster.addresses():
            raise ShapedError(f"TF_CONFIG names this task {cluster.name}, which its cluster lacks.")
        if len(jobs.get("chief", [])) > 1 or not all(0 < port < 2**16 for port in ports):
            raise ShapedError("TF_CONFIG needs at most one chief, and ports from 1 to 65535.")
        return cluster

    @property
    def name(self) -> str:
        """Names this task, as in "worker 1"."""
        return f"{self.job} {self.index}"

    @property
    def is_chief(self) -> bool:
        """Whether this task writes the model directory. Worker 0 stands in for a missing chief."""
        return self.job == "chief" or ("chief" not in self.jobs and self.name == "worker 0")

    def addresses(self, *jobs: str) -> dict[str, str]:
        """Maps the name of each task of `jobs`, or of all jobs, to its address."""
        return {
            f"{job} {index}": address
            for job in jobs or self.jobs
            for index, address in enumerate(self.jobs.get(job, []))
        }

    def choose_strategy(self, asked: str) -> str:
        """Checks a strategy against the cluster. "auto" stays so only for a lone process."""
        fitting = "parameter_server" if "ps" in self.jobs else "multi_worker" if self.jobs else None
        if fitting is None and asked in ("multi_worker", "parameter_server"):
            raise ShapedError(
                f"--strategy={asked} needs a cluster: set TF_CONFIG or --local_workers."
            )
        if fitting and asked not in ("auto", fitting):
            raise ShapedError(
                f"TF_CONFIG describes a {fitting} cluster, but --strategy is {asked}."
            )
        if fitting == "parameter_server" and not {"chief", "worker"} <= self.jobs.keys():
            raise ShapedError("A parameter-server cluster needs a chief and a worker in TF_CONFIG.")
        return fitting or asked
