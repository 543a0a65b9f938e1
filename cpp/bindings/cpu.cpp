// Tells which builds of the core this processor can run, before any of them is loaded.
#include <Python.h>

static int define_flags(PyObject* module) {
  int avx2 = 0, avx512 = 0;
#ifdef __x86_64__
  __builtin_cpu_init();
  avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
#endif
  return PyModule_AddIntConstant(module, "avx2", avx2) |
         PyModule_AddIntConstant(module, "avx512", avx512);
}

PyMODINIT_FUNC PyInit_cpu() {
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(define_flags)}, {}};
  static PyModuleDef definition = {
      PyModuleDef_HEAD_INIT, "cpu", nullptr, 0, nullptr, slots, nullptr, nullptr, nullptr};
  return PyModuleDef_Init(&definition);
}
