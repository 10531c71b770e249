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

    @cython.locals(source=IntView, queue=IntView, node=int, head=int, tail=int)
    cpdef object closure(self, seeds, int direction, IntView barred=*)

    @cython.locals(outside=IntView)
    cpdef list border(self, list seeds, IntView region)

    @cython.locals(tails=IntView, heads=IntView, cutting=bint)
    cpdef tuple arrows(self, IntView cut_from=*, IntView cut_into=*)

    @cython.locals(flags=IntView, node=int)
    cpdef object flags(self, nodes)

cpdef list flagged(IntView flags, IntView also=*)

@cython.locals(starts=IntView, by_tail=IntView, last_tail=IntView, first=FlagView, low=int, high=int)
cpdef Py_ssize_t drop_repeats(int size, IntView tails, IntView heads, Py_ssize_t count, bint unordered)
