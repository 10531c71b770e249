cimport cython

from dsep._kernels.digraph cimport IntView

cdef class Numbered:
    cdef readonly tuple _names
    cdef readonly dict _index
    cdef readonly list _engines
    cdef bint _has_collection_names

    cdef int find(self, name) except -2
    cdef int _find_unusual(self, name) except -2
    cdef int number_of(self, name) except -1
    cdef object members(self, nodes)
    cpdef list indices(self, nodes)

    @cython.locals(number=Py_ssize_t)
    cpdef list names(self, indices)

cdef int _enrol(dict index, name) except -1

@cython.locals(tails=IntView, heads=IntView, count=Py_ssize_t)
cdef tuple _number_edges(dict index, edges)
