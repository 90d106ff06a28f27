// From scripts/fit_coefficients.py, which defines each polynomial. The highest power comes first.
#pragma once

#include <array>
#include <type_traits>

namespace stridecheck::cpu::coefficients {

template <class T>
inline constexpr std::array<T, std::is_same_v<T, float> ? 5 : 11> exp_remainder{};

template <class T>
inline constexpr std::array<T, std::is_same_v<T, float> ? 10 : 23> normal_tail{};

template <class T>
inline constexpr std::array<T, std::is_same_v<T, float> ? 4 : 8> normal_middle{};

// Relative error 1.3e-07.
template <>
inline constexpr std::array<float, 5> exp_remainder<float>{0.00139262681F, 0.00836324667F, 0.0416665541F,
                                                           0.166665766F, 0.5F};
// Relative error 3.0e-18.
template <>
inline constexpr std::array<double, 11> exp_remainder<double>{2.0914772832248089e-09,
                                                              2.5105337244665209e-08,
                                                              2.7557273436570488e-07,
                                                              2.7557255110978891e-06,
                                                              2.4801587325710759e-05,
                                                              0.00019841269875048905,
                                                              0.0013888888888883703,
                                                              0.0083333333333260699,
                                                              0.041666666666666671,
                                                              0.16666666666666671,
                                                              0.5};
// Relative error 8.7e-09.
template <>
inline constexpr std::array<float, 4> normal_middle<float>{-0.00113120092F, 0.00996486319F, -0.0664899469F,
                                                           0.398942277F};
// Relative error 2.6e-18.
template <>
inline constexpr std::array<double, 8> normal_middle<double>{
    -3.90188697239897e-08,  6.6508109843099496e-07, -9.4444692429995946e-06, 0.00011543466575868644,
    -0.0011873282140917717, 0.0099735570099924627,  -0.066490380066904928,   0.3989422804014327};
// Relative error 1.4e-08.
template <>
inline constexpr std::array<float, 10> normal_tail<float>{
    3.25305779e-05F, 4.47623489e-05F, -0.000390842492F, -0.000878979763F, 0.0018805966F,
    0.0151013699F,   0.0466309614F,   0.096784177F,     0.151974143F,     0.188821285F};
// Relative error 3.8e-17.
template <>
inline constexpr std::array<double, 23> normal_tail<double>{
    -2.4976560400058179e-10, 2.5382392941237528e-12, 3.4941320389877053e-09, -3.7105975181878347e-09,
    -1.9086782108602714e-08, 3.8654920478054793e-08, 6.5885776401711139e-08, -2.5501783481421163e-07,
    -1.5624767488424463e-07, 1.4797532965385109e-06, 1.7873270813696003e-07, -8.7860537420644505e-06,
    -4.7696085148121765e-07, 5.7773706037492763e-05, 3.333606244589607e-05,  -0.00040770461062014716,
    -0.00086992309045101494, 0.0018850472414062543,  0.015099143722669163,   0.046630464489923348,
    0.09678435018555484,     0.15197416049297294,    0.18882128260393788};

}  // namespace stridecheck::cpu::coefficients
