"""The papers behind the methods."""

KNN = (
    "Borelli, Dovier and Fogolari (2022). Data structures and algorithms for k-th nearest "
    "neighbours conformational entropy estimation. Biophysica 2, 340–352."
)
MIST = (
    "King and Tidor (2009). MIST: Maximum information spanning trees for dimension reduction of "
    "biological data sets. Bioinformatics 25, 1165–1172."
)
MIE = (
    "Killian, Kravitz and Gilson (2007). Extraction of configurational entropy from molecular "
    "simulations via an expansion approximation. J. Chem. Phys. 127, 024107."
)
GEOMETRIC = (
    "Xu, Zou and Wang (2015). A geometric clustering algorithm with applications to structural "
    "data. J. Comput. Biol. 22, 436–450. doi:10.1089/cmb.2014.0162"
)
COMPLETE_LINKAGE = (
    "Sørensen (1948). A method of establishing groups of equal amplitude in plant sociology based "
    "on similarity of species content. K. Dan. Vidensk. Selsk. Biol. Skr. 5(4), 1–34."
)
AVERAGE_LINKAGE = (
    "Sokal and Michener (1958). A statistical method for evaluating systematic relationships. "
    "Univ. Kansas Sci. Bull. 38, 1409–1438."
)
KMEDOIDS = (
    "Park and Jun (2009). A simple and fast algorithm for k-medoids clustering. Expert Syst. "
    "Appl. 36, 3336–3341."
)
GROMOS = (
    "Daura, Gademann, Jaun, Seebach, van Gunsteren and Mark (1999). Peptide folding: when "
    "simulation meets experiment. Angew. Chem. Int. Ed. 38, 236–240."
)
COMMON_NEIGHBOURS = (
    "Keller, Daura and van Gunsteren (2010). Comparing geometric and kinetic cluster algorithms "
    "for molecular simulation data. J. Chem. Phys. 132, 074110."
)
QCP = (
    "Theobald (2005). Rapid calculation of RMSDs using a quaternion-based characteristic "
    "polynomial. Acta Crystallogr. A 61, 478–480."
)
