/* Where TensorFlow has TF_TString. */

#include "tensorflow/c/tf_tstring.h"
