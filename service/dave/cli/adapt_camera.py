"""`dave adapt CAMERA`: the service does the work, and this follows it."""

import time
from pathlib import Path

from dave.cli.outputs import replacing
from dave.cli.stages import stage_bar
from dave.cli.terminal import notice
from dave.client.remote import Remote, UnreachableError
from dave.schema.adaptation import AdaptationState, AdaptOrder, AdaptResult
from dave.schema.job import UNFINISHED, Job
from dave_models.errors import DaveError

_POLL_SECONDS = 0.5


class RemoteCamera:
    def __init__(self, remote: Remote, camera_id: str) -> None:
        self._remote, self._id, self._path = remote, camera_id, f"/v1/cameras/{camera_id}/adapt"

    def state(self) -> AdaptationState:
        return AdaptationState.model_validate(self._remote.request("GET", self._path))

    def undo(self) -> None:
        print(f"{self._id} is back on FVPN {self._remote.request('POST', f'{self._path}/undo')['fvpn']}.")

    def forget(self) -> None:
        self._remote.request("DELETE", self._path)
        print(f"Deleted the adapted weights and the kept frames of {self._id}.")

    def cancel(self) -> None:
        if not (job := self.state().job):
            raise DaveError(f"camera {self._id!r} has had no job")
        self._remote.request("POST", f"/v1/jobs/{job.id}/cancel")
        print(f"Cancelled job {job.id}.")

    def start(self, order: AdaptOrder) -> Job:
        job = Job.model_validate(self._remote.request("POST", self._path, json=order.model_dump()))
        notice(f"Started job {job.id}. It goes on without this command; see `dave adapt {self._id} --status`.")
        return job

    def follow(self, job: Job) -> None:
        with stage_bar() as report:
            while job.state in UNFINISHED:
                time.sleep(_POLL_SECONDS)
                try:
                    job = Job.model_validate(self._remote.request("GET", f"/v1/jobs/{job.id}"))
                    report(job.stage or job.state, job.progress)
                except UnreachableError:  # The job outlasts a restart.
                    report("waiting for the service", job.progress)
        if job.state != "done":
            raise DaveError(f"job {job.id} {f'failed: {job.error}' if job.error else 'was cancelled'}")
        result = AdaptResult.model_validate(job.result)
        print(f"{result.verdict} {self._id} uses FVPN {result.fvpn}.")

    def download(self, folder: Path) -> None:
        with replacing(file := folder / "fvpn.safetensors") as partial:
            partial.write_bytes(self._remote.send("GET", f"{self._path}/weights").content)
        notice(f"Wrote {file}.")
