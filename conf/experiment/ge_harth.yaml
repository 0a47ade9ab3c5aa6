# @package _global_
name: ge_harth
title: "Yang's HARTH tables: activities from accelerometers"
check_fit: false
datasets: [harth_subjects, harth_split]
selectors: [srs1, srs2, full, opt]
learners: [logit, full_svm]
repeats: 100
slow_repeats: 100
metrics: [mean_f1, error, f1]
plot: boxes
notes:
  - The slides define neither their features nor their score. Here the features are each channel's
    mean and standard deviation over 50 samples, and the score is F1.
  - A repeat of a set that ends in subjects leaves out each subject in turn, and pools the
    predictions. The SVM has an RBF kernel with scikit-learn's defaults, on standardised features.
published:
  f1:
    columns: [srs1 + logit, srs2 + logit, full + logit, opt + logit, full + full_svm]
    rows:
      harth_subjects, class 1: [0.91, 0.91, 0.92, 0.92, 0.90]   # walking
      harth_subjects, class 2: [0.89, 0.90, 0.90, 0.92, 0.96]   # running
      harth_subjects, class 6: [0.91, 0.91, 0.91, 0.91, 0.86]   # standing
      harth_subjects, class 7: [0.97, 0.98, 0.99, 0.99, 0.99]   # sitting
      harth_subjects, class 8: [0.98, 0.98, 0.98, 0.99, 0.95]   # lying
      harth_subjects, class 13: [0.81, 0.82, 0.82, 0.85, 0.90]  # cycling, seated
      harth_subjects, class 14: [0.47, 0.47, 0.48, 0.54, 0.56]  # cycling, standing
  mean_f1:
    columns: ${published.f1.columns}
    rows:
      harth_subjects: [0.849, 0.853, 0.857, 0.875, 0.874]
  error:
    columns: ${published.f1.columns}
    rows:
      harth_split: [0.0326, 0.0315, 0.0312, 0.0308, null]
