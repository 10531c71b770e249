cimport cython

from dsep._kernels.digraph cimport Digraph, IntView

@cython.locals(loop_of=IntView, order=IntView, lowest=IntView, waiting=IntView, path=IntView, place=IntView,
               cursor=IntView, loops=int, placed=int, waiting_count=int, is_loop=bint)
cpdef tuple find_loops(Digraph graph)

@cython.locals(above=IntView, below=IntView, block_of=IntView, stack=IntView, root=int, node=int)
cpdef tuple find_blocks(Digraph graph, IntView loop_of)

@cython.locals(tails=IntView, heads=IntView, last_tail=IntView)
cpdef Digraph with_hubs(Digraph graph, IntView group_of, int groups)

@cython.locals(only_loop=IntView, gate_of=IntView, gate_above=IntView, ring=IntView, first_member=IntView)
cpdef tuple find_gates(Digraph graph, IntView loop_of, IntView block_of, int blocks, IntView order)
