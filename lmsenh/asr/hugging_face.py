"""hf:NAME and hf:DIR: Whisper or a CTC model through transformers, from the Hugging Face hub or from a folder."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lmsenh.asr.inputs import Spoken
from lmsenh.asr.recogniser import Recogniser, Summary, Training
from lmsenh.errors import InputError
from lmsenh.jobs.work import Work
from lmsenh.runtime.extras import lacking

WINDOW = 30  # seconds: what Whisper hears at once, and the chunks of a CTC model
_SHORTEST = 0.1  # seconds; a convolutional front end refuses less than its receptive field
_MAX_TOKENS = 440  # a window; Whisper's decoder holds 448 with its prompt


class HuggingFace(Recogniser):
    is_outside = takes_language = True

    @classmethod
    def missing(cls) -> str | None:
        message = lacking("The recogniser hf:", "transformers", "torch")
        return message and f"{message}. For ./run.sh, run utils/make_env.sh hf"

    @classmethod
    def files(cls, argument: str) -> list[Path]:
        folder = Path(argument).expanduser()
        if not folder.is_dir():
            if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", argument):
                raise InputError(f"hf:{argument}: is neither a folder nor a name such as openai/whisper-tiny")
            return []
        if not (folder / "config.json").is_file():
            raise InputError(f"{folder}: has no config.json; hf: takes a folder that save_pretrained wrote")
        return sorted(path for path in folder.glob("[!.]*") if path.is_file())

    @classmethod
    def prepare(cls, work: Work, training: Training) -> Summary:
        """The model is fetched here and not in a job, since a cluster's nodes may have no network."""
        model = name = training.argument
        if cls.files(model):
            model = os.path.abspath(os.path.expanduser(model))
            name = Path(model).name
        generation = getattr(_pipeline(model).model, "generation_config", None)
        is_multilingual = bool(getattr(generation, "is_multilingual", False))
        if not os.path.isabs(model):
            from huggingface_hub import try_to_load_from_cache

            # The jobs read this revision, even if the hub changes meanwhile.
            model = str(Path(str(try_to_load_from_cache(model, "config.json"))).parent)
            name += f" ({Path(model).name[:7]})"
        return Summary(f"{name}, greedy search", source={"folder": model, "is_multilingual": is_multilingual})

    @property
    def description(self) -> str:
        told = f", told the language {self.language}" if self.language else ", detecting each utterance's language"
        return self.summary.description + told * self.summary.source["is_multilingual"]

    def recognise(self, spoken: Spoken) -> list[str]:
        """Whisper moves through long audio by its own time stamps, and a CTC model in overlapping chunks."""
        if not Path(folder := self.summary.source["folder"]).is_dir():
            raise InputError(
                f"{folder}: the model is gone, or out of this job's reach; remove {self.folder} to fetch it"
            )
        pipeline = _pipeline(folder)
        rate = pipeline.feature_extractor.sampling_rate
        audio = spoken.audio(rate)
        options: dict[str, Any] = {}
        if pipeline.type == "seq2seq_whisper":
            search: dict[str, Any] = {"num_beams": 1, "do_sample": False, "max_new_tokens": _MAX_TOKENS}
            if self.summary.source["is_multilingual"]:
                search |= {"task": "transcribe", "language": self._language(pipeline)}
            options = {"generate_kwargs": search, "return_timestamps": len(audio) > WINDOW * rate}
        elif len(audio) > WINDOW * rate:
            options = {"chunk_length_s": WINDOW}
        heard = pipeline(np.pad(audio, (0, max(round(_SHORTEST * rate) - len(audio), 0))), **options)["text"]
        return [" ".join(heard.split())]

    def _language(self, pipeline: Any) -> str | None:
        """The language to tell Whisper. With None, it detects that of each utterance."""
        from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

        name = re.split("[-_]", self.language.lower())[0]
        code = TO_LANGUAGE_CODE.get(name, name)
        if code and f"<|{code}|>" not in pipeline.model.generation_config.lang_to_id:
            raise InputError(f"Whisper knows no language `{self.language}`; give a code such as en, de or zh")
        return code or None


@lru_cache(maxsize=1)
def _pipeline(model: str) -> Any:
    """The transformers pipeline, on a GPU if there is one. No code that comes with the model is run."""
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return transformers.pipeline(
            "automatic-speech-recognition", model, dtype=torch.float32, trust_remote_code=False
        )
    except Exception as error:  # the hub, the file formats and the model classes each raise their own
        cause = str(error).strip().splitlines()[0][:400] if str(error).strip() else type(error).__name__
        where = "" if os.path.isabs(model) else "is no folder, and "
        raise InputError(f"hf:{model}: {where}cannot be loaded as a speech recogniser: {cause}") from None
