/* The part of TensorFlow's experimental C API that bindings call. */

#ifndef TENSORFLOW_C_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As TF_LoadLibrary and TF_DeleteLibraryHandle. A plugin that adds a device is TF_UNIMPLEMENTED. */
TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status);
void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library);

#ifdef __cplusplus
}
#endif

#endif
