cimport cython

ctypedef int[::1] IntView
ctypedef unsigned char[::1] FlagView

cpdef object filled(Py_ssize_t length, int value)

cdef class Digraph:
    cdef readonly int size
    cdef readonly IntView starts, ends

    cdef void _pack(self, IntView tails, IntView heads)
    cpdef list neighbours(self, int segment)
    cpdef list parents(self, int node)
    cpdef list children(self, int node)

    @cython.locals(seen=FlagView, stack=IntView, node=int)
    cpdef object closure(self, seeds, int direction, FlagView barred=*)

@cython.locals(starts=IntView, by_tail=IntView, last_tail=IntView, first=FlagView, low=int, high=int)
cpdef Py_ssize_t drop_repeats(int size, IntView tails, IntView heads, bint unordered)
