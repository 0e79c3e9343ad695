/* The binary that generated journals name. It never runs. */
#define FUNCTION(name, value) \
    int name(void);           \
    int name(void)            \
    {                         \
        return value;         \
    }

FUNCTION(alpha, 1)
FUNCTION(beta, 2)
FUNCTION(left, 3)
FUNCTION(right, 4)

#ifdef __x86_64__
/* a = b + s * c, two doubles at a time: 4 FLOPs and 48 bytes an iteration. rax counts the bytes
 * done, up to rcx. */
__asm__(".text\n"
        ".globl triad\n"
        ".type triad, @function\n"
        "triad: movupd (%rdx,%rax), %xmm1\n"
        "       mulpd %xmm0, %xmm1\n"
        "       addpd (%rsi,%rax), %xmm1\n"
        "       movupd %xmm1, (%rdi,%rax)\n"
        "       add $16, %rax\n"
        "       cmp %rax, %rcx\n"
        "       jne triad\n"
        "       ret\n"
        ".size triad, . - triad\n");
#endif
