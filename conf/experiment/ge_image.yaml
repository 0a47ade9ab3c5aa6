# @package _global_
name: ge_image
title: "Yang's opening example: a picture as a mixture of experts"
check_fit: false
notes:
  - The slides' own picture is not available. This is scikit-learn's sample flower.jpg, by
    vultilion on Flickr (CC BY 2.0), made grey and coarse. The slides' fit took one hour.
study:
  _target_: experiments.studies.image.fit_picture
  picture: flower.jpg
  pixels: 3000
  n_experts: 30
  max_moves: 3
  max_iter: 100
