# The data sets of the paper. Those from the UCI Machine Learning Repository are under CC BY 4.0.
# `numeric` lists the numeric columns; the others are categorical. The class is last.
australian:
  about: Credit card applications, gaps filled
  credit: UCI Statlog (Australian Credit Approval); R. Quinlan
  numeric: [A2, A3, A7, A10, A13, A14]
chess:
  about: King and rook against king and pawn
  credit: UCI Chess (King-Rook vs. King-Pawn); A. Shapiro, donated by R. Holte
cleve:
  about: Heart disease in Cleveland, complete rows
  credit: UCI Heart Disease; R. Detrano, A. Janosi, W. Steinbrunn and M. Pfisterer, donated by D. Aha
  numeric: [age, trestbps, chol, thalach, oldpeak, ca]
corral:
  about: A Boolean rule with a misleading attribute
  credit: Enumerated from the definition by G. John, R. Kohavi and K. Pfleger (1994)
crx:
  about: Credit card applications, complete rows
  credit: UCI Credit Approval; R. Quinlan
  numeric: [A2, A3, A8, A11, A14, A15]
diabetes:
  about: Diabetes among Pima women
  credit: National Institute of Diabetes and Digestive and Kidney Diseases, donated by V. Sigillito
  numeric: all
flare:
  about: Whether a solar region gives a C-class flare
  credit: UCI Solar Flare; G. Bradshaw
german:
  about: Credit risks
  credit: UCI Statlog (German Credit Data); H. Hofmann
  numeric: [duration, credit_amount, installment_commitment, residence_since, age, existing_credits,
    num_dependents]
glass2:
  about: Float against other window glass
  credit: UCI Glass Identification; B. German, donated by V. Spiehler
  numeric: all
heart:
  about: Heart disease, Statlog's selection
  credit: UCI Statlog (Heart), from R. Detrano's Cleveland data
  numeric: [age, resting_blood_pressure, serum_cholestoral, maximum_heart_rate_achieved, oldpeak,
    number_of_major_vessels]
hepatitis:
  about: Survival of hepatitis, complete rows
  credit: UCI Hepatitis; G. Gong
  numeric: [AGE, BILIRUBIN, ALK_PHOSPHATE, SGOT, ALBUMIN, PROTIME]
lymphography:
  about: Diagnoses from lymphograms
  credit: UCI Lymphography; M. Zwitter and M. Soklic, University Medical Centre, Institute of
    Oncology, Ljubljana
mofn-3-7-10:
  about: At least 3 of 7 bits, and 3 idle bits
  credit: Enumerated from the definition in R. Kohavi's MLC++
pima:
  same_as: diabetes
segment:
  about: Surfaces in outdoor images
  credit: UCI Statlog (Image Segmentation); Vision Group, University of Massachusetts
  numeric: all
soybean-large:
  about: Soybean diseases, complete rows
  credit: UCI Soybean (Large); R. Michalski and R. Chilausky, donated by M. Tan and J. Schlimmer
tic-tac-toe:
  about: Whether x has won a finished game
  credit: Enumerated from the definition of UCI Tic-Tac-Toe Endgame; D. Aha
vehicle:
  about: Vehicle silhouettes
  credit: UCI Statlog (Vehicle Silhouettes); J. Siebert, Turing Institute, Glasgow
  numeric: all
vote:
  about: Party from votes in the 1984 US Congress
  credit: UCI Congressional Voting Records; donated by J. Schlimmer
waveform-21:
  about: Noisy mixtures of three waves
  credit: Drawn from the generator of L. Breiman, J. Friedman, R. Olshen and C. Stone (1984)
  numeric: all
