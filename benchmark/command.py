"""A program in any language as a detector."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..common.annotations import read_events
from ..common.audio import AudioFormat, write_audio
from ..common.errors import SedbenchError
from ..common.events import Event
from ..common.units import Audio


@dataclass
class Command:
    """Runs once for each file. It writes its events to {output}, or else prints them."""

    words: list[str]
    scratch: Path
    sample_rate: int | None = None
    format: AudioFormat = "wav16"

    def detect(self, audio: Audio, sample_rate: int) -> list[Event]:
        # The program gets a copy, because a scene's name and folder give its condition away.
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            copy = Path(folder, "audio.flac" if "flac" in self.format else "audio.wav")
            output = Path(folder, "events.txt")
            write_audio(copy, audio, sample_rate, self.format)
            prints = not any("{output}" in word for word in self.words)
            program, *arguments = (
                word.replace("{audio}", str(copy)).replace("{output}", str(output))
                for word in self.words
            )
            finished = subprocess.run(
                [shutil.which(program) or Path(program).absolute(), *arguments],
                stdout=subprocess.PIPE if prints else None,
            )
            if finished.returncode:
                raise SedbenchError(f"the command ended with exit code {finished.returncode}")
            if prints:
                output.write_bytes(finished.stdout)
            if not output.exists():
                raise SedbenchError("the command wrote no {output} file")
            return read_events(output)
