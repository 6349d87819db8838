"""kaldi:DIR with models in the layouts of Kaldi's recipes, made with Kaldi's binaries on a toy language."""

import json
import shutil
import subprocess

import kaldiio
import numpy as np
import pytest
from asr_helpers import error_rate, sentences, write_language, write_speech
from core_helpers import ROOT, lmsenh, table, write_tables

from lmsenh.dsp import kaldi_mfcc
from lmsenh.io.kaldi.tables import write_table

SMALL = "--passes", 4, "--leaves", 40, "--gaussians", 100, "--jobs", 1, "--recogniser", "kaldi"
HIRES = "--use-energy=false   # as in Kaldi's recipes\n--num-mel-bins=30\n--num-ceps=20\n--dither=0.5\n"


def sh(folder, script):
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def home(kaldi, tmp_path_factory):
    """A recipe of Kaldi's, whose exp/tri1 is a GMM on MFCCs with deltas."""
    home = tmp_path_factory.mktemp("recipe")
    write_speech(home / "train", sentences(24, 0))
    write_speech(home / "test", sentences(2, 2))
    assert lmsenh("train-asr", *SMALL, home / "train", write_language(home / "local"), home / "ours") == 0
    write_tables(home / "conf", **{"mfcc.conf": "--use-energy=false\n", "mfcc_hires.conf": HIRES})
    sh(home, "mkdir -p exp/tri1/graph; cp ours/final.mdl exp/tri1; cp ours/{HCLG.fst,words.txt} exp/tri1/graph")
    return home


@pytest.fixture
def recognise(home, tmp_path):
    def run(folder, dev=""):
        assert lmsenh("train-asr", "--recogniser", f"kaldi:{folder}", "unused", "unused", tmp_path / "model") == 0
        assert lmsenh("score", "--jobs", 1, tmp_path / "model", dev, home / "test", tmp_path / "scores") == 0
        assert error_rate(tmp_path / "scores/test.clean.audio.csv") == 0
        return json.loads((tmp_path / "scores/test.clean.audio.json").read_text())["recogniser"]

    return run


def test_a_gmm_is_decoded_with_the_config_that_fits_it(home, recognise):
    assert recognise(home / "exp/tri1") == "Kaldi GMM tri1/graph, features of mfcc.conf, not tuned"
    assert recognise(home / "exp/tri1/graph", home / "test") == "Kaldi GMM tri1/graph, features of mfcc.conf"


@pytest.mark.parametrize("lda", ["false", "true"])
def test_a_directory_of_stage_5_serves_too(home, recognise, lda):
    assert (
        lmsenh("train-asr", *SMALL, "--c0", "false", "--lda", lda, home / "train", home / "local", home / "no_c0") == 0
    )
    assert "lmsenh's MFCCs" in recognise(home / "no_c0")


def test_a_gmm_with_a_transform_of_spliced_frames_and_fmllr(home, recognise):
    """The transform gives the deltas that the model was trained on."""
    model = shutil.copytree(home / "exp/tri1", home / "exp/tri 3")
    filters = np.vstack([np.eye(9, dtype=np.float32)[4], kaldi_mfcc.DELTA_FILTERS])
    kaldiio.save_mat(str(model / "final.mat"), np.kron(filters, np.eye(13, dtype=np.float32)))
    write_tables(model, splice_opts="--left-context=4 --right-context=4\n", cmvn_opts="\n")
    write_tables(model / "graph/phones", **{"silence.csl": "1:2\n"})
    shutil.copy(model / "final.mdl", model / "final.alimdl")
    assert "GMM with fMLLR" in recognise(model)


def write_network(home, model, ivectors):
    """One layer on the high-resolution MFCCs of five frames, fitted to the states of the GMM's best paths."""
    sh(
        home,
        """compute-mfcc-feats --config=conf/mfcc_hires.conf scp:train/wav.scp ark:hires
        compute-mfcc-feats --config=conf/mfcc.conf scp:train/wav.scp ark:raw; compute-cmvn-stats ark:raw ark:cmvn
        apply-cmvn ark:cmvn ark:raw ark:- | add-deltas ark:- ark:- |
          gmm-decode-faster --acoustic-scale=0.1 ours/final.mdl ours/HCLG.fst ark:- ark:/dev/null ark:- |
          ali-to-pdf ours/final.mdl ark:- ark:pdfs""",
    )
    features, states = (dict(kaldiio.load_ark(str(home / name))) for name in ("hires", "pdfs"))
    around = [
        features[key][np.clip(np.arange(len(own))[:, None] + [-2, 0, 2], 0, len(own) - 1)]
        for key, own in states.items()
    ]
    frames, labels = np.concatenate(around).reshape(-1, 60), np.concatenate(list(states.values()))
    count = int(sh(home, "gmm-info ours/final.mdl | awk '/pdfs/ { print $NF }'"))
    means = np.array(
        [frames[labels == state].mean(axis=0) if state in labels else frames[0] + 99 for state in range(count)]
    )
    weights = means @ np.linalg.inv(np.cov((frames - means[labels]).T))  # Gaussians that share one covariance
    matrix = np.column_stack([weights, np.zeros((count, ivectors)), -0.5 * (weights * means).sum(axis=1)])
    kaldiio.save_mat(str(model / "layer.mat"), 0.3 * matrix.astype(np.float32))
    inputs = "Offset(input, -2), input, Offset(input, 2)" + ", ReplaceIndex(ivector, t, 0)" * bool(ivectors)
    (model / "nnet.config").write_text(
        f"input-node name=ivector dim={ivectors}\n" * bool(ivectors) + "input-node name=input dim=20\n"
        "component name=layer type=AffineComponent matrix=layer.mat\n"
        f"component-node name=layer component=layer input=Append({inputs})\noutput-node name=output input=layer\n"
    )
    sh(model, "nnet3-init nnet.config raw; nnet3-am-init final.mdl raw new.mdl; mv new.mdl final.mdl")


def test_an_nnet3_model(home, recognise):
    write_network(home, model := shutil.copytree(home / "exp/tri1", home / "exp/nnet3/tdnn"), 0)
    assert recognise(model).startswith("Kaldi nnet3 model tdnn/graph, features of mfcc_hires.conf")


def test_a_chain_model_with_the_extractor_of_its_i_vectors(home, recognise, tmp_path, capsys):
    write_network(home, model := shutil.copytree(home / "exp/tri1", home / "exp/chain/tdnn"), 3)
    write_tables(model, frame_subsampling_factor="1\n", **{"den.fst": "", "final.ie.id": "a\n"})
    assert lmsenh("train-asr", "--recogniser", f"kaldi:{model}", "unused", "unused", tmp_path / "model") == 1
    assert "takes i-vectors, and 0 extractors lie near it" in capsys.readouterr().err
    files = {
        "online_cmvn.conf": "# none\n",
        "splice_opts": "--left-context=0 --right-context=0\n",
        "final.ie.id": "a\n",
    }
    extractor = write_tables(home / "exp/nnet3/extractor", **files)
    kaldiio.save_mat(str(extractor / "final.mat"), np.eye(20, dtype=np.float32))
    sh(
        extractor,
        f"""compute-cmvn-stats --binary=false ark:{home}/hires global_cmvn.stats
        gmm-global-init-from-feats --num-gauss=8 --num-iters=2 ark:{home}/hires final.dubm
        ivector-extractor-init --ivector-dim=3 --use-weights=false 'gmm-global-to-fgmm final.dubm - |' final.ie""",
    )
    write_tables(home / "exp/nnet3_other/extractor", **{"final.ie": "", "final.ie.id": "b\n"})
    assert "chain model with i-vectors" in recognise(model)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"conf/mfcc.conf": "--num-ceps=10"}, "takes 39 values a frame, and no feature config gives those"),
        ({"conf/mfcc.conf": "", "conf/plp.conf": ""}, "mfcc.conf and plp.conf would each do"),
        ({"graph2/HCLG.fst": ""}, "has 2 graphs; name one of them"),
        ({"final.mdl": "text"}, "is neither a GMM nor an nnet3 acoustic model"),
        ({"cmvn_opts": "$(date)"}, "cmvn_opts: expected options such as --name=value"),
    ],
)
def test_what_cannot_be_told_is_not_guessed(home, tmp_path, capsys, files, message):
    model = shutil.copytree(home / "exp/tri1", home / "exp" / tmp_path.name)
    for name, content in files.items():
        (model / name).parent.mkdir(exist_ok=True)
        (model / name).write_text(content)
    assert lmsenh("train-asr", "--recogniser", f"kaldi:{model}", "unused", "unused", tmp_path / "model") == 1
    assert message in capsys.readouterr().err


@pytest.fixture(scope="module")
def tri1(home):
    assert lmsenh("train-asr", "--recogniser", f"kaldi:{home}/exp/tri1", "unused", "unused", home / "tri1") == 0
    return home / "tri1"


def test_the_error_rate_is_compute_wers_unless_the_references_are_written_text(home, tri1, tmp_path):
    data, texts = shutil.copytree(home / "test", tmp_path / "data"), table(home / "test/text")

    def scored(spell):
        write_table(data / "text", {key: spell(text) for key, text in texts.items()})
        assert lmsenh("score", "--jobs", 1, tri1, "", data, tmp_path) == 0
        return json.loads((tmp_path / "test.clean.audio.json").read_text())["result"]

    tmp_path = tmp_path / "scores"
    result = scored(lambda text: f"{text} THE ONE TWO THREE [NOISE] UM")
    assert result == sh(tmp_path, f"compute-wer ark:{data}/text ark:test.clean.audio.txt").splitlines()[0]
    assert "12 del" in result
    assert scored(lambda text: f"{text.title()}.").startswith("%WER 0.00")


def test_features_are_decoded_if_they_are_the_models(home, tri1, tmp_path, capsys):
    def scored(data, *options, status=0):
        out = tmp_path / f"{data.name}{len(options)}.scores"
        assert lmsenh("score", "--jobs", 1, *options, tri1, "", data, out) == status
        return {path.name.split(".")[2]: error_rate(path) for path in out.glob("*.csv")}

    own = shutil.copytree(home / "test", tmp_path / "own")
    sh(own, f"compute-mfcc-feats --config={home}/conf/mfcc.conf scp:wav.scp ark,scp:{own}/raw.ark,feats.scp")
    assert scored(own) == {"audio": 0} and scored(own, "--input", "feats") == {"feats": 0}
    for name in ("mfcc,use-energy=false", "mfcc"):
        words = "--set", f"feature_options={name} strength=0", ROOT / "tests/stored/v2/lms", own, tmp_path / name
        assert lmsenh("enhance", "--jobs", 1, *words) == 0
    assert scored(tmp_path / "mfcc,use-energy=false") == {"audio": 0, "feats": 0}
    assert scored(tmp_path / "mfcc") == {"audio": 0} and not scored(tmp_path / "mfcc", "--input", "feats", status=1)
    assert "enhance with --set feature_options=mfcc,use-energy=false" in capsys.readouterr().err
