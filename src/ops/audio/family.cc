#include "ops/families.h"

namespace tailrace {

OpTable spectrum_ops();
OpTable wav_ops();

OpTables audio_family() { return {spectrum_ops(), wav_ops()}; }

}  // namespace tailrace
