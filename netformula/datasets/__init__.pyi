from .classic import davis as davis
from .classic import florentine_business as florentine_business
from .classic import florentine_marriage as florentine_marriage
from .classic import kapferer as kapferer
from .classic import karate as karate
from .classic import les_miserables as les_miserables
from .classic import sampson as sampson
from .classic import sampson_waves as sampson_waves
