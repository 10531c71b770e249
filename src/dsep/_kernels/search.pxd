cimport cython

from dsep._kernels.digraph cimport Digraph, IntView

cdef int FROM_X, FROM_Y, OBSERVED, TRACED, STAMP_STEP, LAST_STAMP

@cython.final
cdef class Search:
    cdef int size, y_base
    cdef public int stamp
    cdef IntView starts, ends, marks, queue, gate_of, gate_above, gate_stamps, untraced
    cdef bint gated
    cdef int[2] head, tail, waiting
    cdef long long steps

    cdef void begin(self) noexcept nogil
    cdef inline int bits(self, int node) noexcept nogil
    cdef int add(self, int node, int role) noexcept nogil
    cdef void _open_gates_above(self, int node) noexcept nogil
    cdef inline bint is_open_gate(self, int node) noexcept nogil

    @cython.locals(tail=int, waiting=int, ways=int, bits=int, parents=int, children=int, meeting=int)
    cdef inline bint step(self, int side) noexcept nogil
    cdef bint connected(self) noexcept nogil

    @cython.locals(place=int)
    cdef list spread(self)

@cython.final
cdef class Engine:
    cdef readonly Digraph graph
    cdef readonly object order, gate_of, gate_above
    cdef readonly list idle

    @cython.locals(search=Search)
    cdef Search take(self)
    cdef int give(self, Search search) except -1
    cpdef bint connected(self, list x, list y, list given) except -1

    @cython.locals(node=int)
    cpdef list reached(self, list x, list given)

    @cython.locals(met=IntView)
    cpdef list stopping_points(self, list x, list y, list given)
    cdef Search _loaded(self, list x, list y, list given)
