"""Any model, as an object or as a file, taken as a law of rows."""

import os
import zipfile

from olmcore._errors import InputError
from olmcore._storage.atomic import StrPath
from olmcore.ising._model import IsingModel
from olmcore.ising._model_file import read_model
from olmcore.ising._pairwise.result import PairwiseFit
from olmcore.models._laws import DeepLaw, IsingLaw, Law, RBMLaw
from olmcore.rbm._deep import DBN
from olmcore.rbm._estimator import RBM
from olmcore.rbm._model.columns import trained_columns
from olmcore.rbm._model.parameters import RBMParameters, as_parameters

AnyModel = RBM | RBMParameters | DBN | IsingModel | PairwiseFit | StrPath
Opened = RBM | RBMParameters | DBN | IsingModel | PairwiseFit | Law

_FIT_SETTINGS = ("l2", "l2_fields", "fit_fields", "symmetrise")
_USABLE = "Give an RBM, a deep belief network or an Ising model."
# Arrays that tell the files which hold no law of rows.
_CENSUS, _IMAX = {"multiplicity", "spectrum_index"}, {"mean_1", "mean_2", "table"}


def open_model(model: AnyModel | Law) -> Opened:
    """Return what a file holds, or `model` itself if it is no path."""
    if not isinstance(model, str | os.PathLike):
        return model
    arrays = array_names(model)
    if "n_layers" in arrays:
        return DBN.load(model)
    if "couplings" in arrays:
        stored = read_model(model)
        settings = {key: stored[key].item() for key in _FIT_SETTINGS if key in stored}
        return IsingLaw(opened := IsingModel.load(model), opened.names, settings)
    if arrays >= _CENSUS:
        raise InputError(f"{model}: is a census of many machines, and not one model. {_USABLE}")
    if arrays >= _IMAX:
        raise InputError(
            f"{model}: is an IMAX model, which sorts rows into classes and gives them no "
            f"probability. {_USABLE}"
        )
    return RBM.load(model)


def as_law(given: AnyModel | Law) -> Law:
    """Return the law of a model, and refuse what defines no p(row)."""
    model = open_model(given)
    if isinstance(model, IsingLaw | RBMLaw | DeepLaw):
        return model
    if isinstance(model, IsingModel):
        return IsingLaw(model, model.names)
    if isinstance(model, PairwiseFit):
        return law_of_fit(model)
    if isinstance(model, RBM | RBMParameters):
        return RBMLaw(as_parameters(model), trained_columns(model))
    if isinstance(model, DBN):
        model._require_fitted("machines_")
        if len(model.machines_) == 1:
            return RBMLaw(model.machines_[0], model.columns_)
        return DeepLaw(model.machines_, model.columns_)
    raise InputError(f"This {type(model).__name__} gives rows no probability. {_USABLE}")


def law_of_fit(fit: PairwiseFit) -> IsingLaw:
    """Return the law of a pairwise fit, with the settings that its file would hold."""
    return IsingLaw(fit.model, fit.names, fit._attributes("l2", "l2_fields") | dict(fit._settings))


def array_names(path: StrPath) -> set[str]:
    """Return the arrays of an .npz file, and none for any other, whose own reader will judge it."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {name.removesuffix(".npy") for name in archive.namelist()}
    except (OSError, zipfile.BadZipFile):
        return set()
